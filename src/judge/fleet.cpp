#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "judge/cluster.hpp"
#include "stats/estimate.hpp"
#include "stats/stopping.hpp"

namespace pitot {
namespace {

// How far behind the other hosts one may be.
constexpr double distance = 0.12;

Facts traits_of(const Machine& machine) {
  Facts traits = machine.versions;
  Words models;
  for (const GpuRecord& gpu : machine.gpus) add_once(models, gpu.model);
  traits.insert(traits.end(), {{"Linux", machine.kernel},
                               {"CPU", machine.cpu},
                               {"CPU count", std::to_string(machine.threads)},
                               {"GPU count", std::to_string(machine.gpus.size())},
                               {"GPU model", join(models)}});
  return traits;
}

void compare_traits(const Run& run, Docket& docket) {
  std::map<std::string, std::map<std::string, Words>> hosts_by_value;
  for (const Machine& machine : run.machines) {
    for (const Fact& trait : traits_of(machine)) hosts_by_value[trait.name];
  }
  for (const Machine& machine : run.machines) {
    const Facts traits = traits_of(machine);
    for (auto& [name, values] : hosts_by_value) {
      const Fact* own = find_named(traits, name);
      values[own != nullptr && !own->value.empty() ? own->value : "none"].push_back(machine.host);
    }
  }
  for (const auto& [name, values] : hosts_by_value) {
    const auto usual = std::ranges::max_element(
        values, {}, [](const auto& entry) { return std::pair{entry.second.size(), entry.first}; });
    for (const auto& [value, hosts] : values) {
      if (value == usual->first) continue;
      docket.add(
          Verdict::warn, hosts,
          {name.ends_with("count") || name.ends_with("model") || name == "CPU" ? "hardware-differs"
                                                                               : "version-differs",
           formatted("{} is {}, where {} {} {}", name, value, counted(usual->second.size(), "other host"),
                     usual->second.size() == 1 ? "has" : "have", usual->first),
           "Unless it is meant to be so, make them alike: a job goes at the pace of its slowest host."});
    }
  }
}

// A virtual machine's CPUs and disks are shared, and any disk may be busy or worn, so there it only warns.
void compare_figures(const Run& run, const std::vector<const Result*>& group, Docket& docket) {
  const Sweep& sweep = run.sweep_of(*group[0]);
  const Metric& metric = sweep.declaration->metrics[sweep.main_metric()];
  const double sign = metric.better == Better::higher ? 1 : -1;
  std::vector<Estimate> figures;
  std::vector<double> worst_ends;
  for (const Result* result : group) {
    figures.push_back(estimate(result->samples[sweep.main_metric()]));
    worst_ends.push_back(sign * (sign > 0 ? figures.back().interval->low : figures.back().interval->high));
  }
  std::ranges::sort(worst_ends);
  const double usual = sign * worst_ends[worst_ends.size() / 2];
  for (std::size_t i = 0; i < group.size(); ++i) {
    const Result& result = *group[i];
    if (sign > 0 ? figures[i].interval->high >= usual * (1 - distance)
                 : figures[i].interval->low <= usual * (1 + distance))
      continue;
    const Words gpus = run.gpus_of(result);
    const bool on_gpu = !gpus.empty() && !gpus[0].starts_with("opencl") && metric.unit == units::rate;
    const bool disturbed = std::ranges::any_of(
        result.cautions, [](const Caution& caution) { return caution.problem.kind == kinds::busy; });
    const bool fails =
        run.is_check() && !disturbed &&
        (on_gpu || (sweep.declaration->name == "memory" && !run.machine_of(result).is_virtual));
    docket.add(
        fails ? Verdict::fail : Verdict::warn, {run.sweep_of(result).host},
        {"behind-peers",
         formatted("{}: {} is {}, where the other hosts have about {}", run.name_of(result), metric.name,
                   measure_text(figures[i].value, metric.unit), measure_text(usual, metric.unit)),
         "Compare its firmware's settings, power limits and cooling with theirs."});
    if (fails) docket.raise(Outcome::failed);
  }
}

}  // namespace

void rule_on_fleet(const Run& run, Docket& docket) {
  if (run.machines.size() < 2) return;
  compare_traits(run, docket);
  // The same path, on the same model of hardware.
  std::map<Words, std::vector<const Result*>> groups;
  for (const Result& result : run.results) {
    const Sweep& sweep = run.sweep_of(result);
    if (run.is_scan() || sweep.host.empty() || !result.ok() ||
        result.samples[sweep.main_metric()].size() < trials_for_an_interval)
      continue;
    const Fact* model = find_named(result.facts, "model");
    groups[{run.name_of(result).substr(sweep.host.size()), sweep.declaration->name,
            model != nullptr ? model->value : run.machine_of(result).cpu}]
        .push_back(&result);
  }
  for (const auto& [path, group] : groups) compare_figures(run, group, docket);
}

}  // namespace pitot
