#include "judge/judge.hpp"

#include <algorithm>
#include <set>

#include <map>
#include "core/format.hpp"
#include "judge/cliffs.hpp"
#include "judge/cluster.hpp"
#include "judge/comparison.hpp"
#include "judge/fleet.hpp"
#include "judge/speed.hpp"
#include "judge/summary.hpp"
#include "judge/tuning.hpp"

namespace pitot {
namespace {

// A crash or hang of all GPUs at once is the doing of those that fail the same way alone.
Problem with_culprits(const Run& run, const Result& result) {
  Problem problem = result.problem;
  if (!problem.subject.empty() || !result.faulty() || !contains(run.gpus_of(result), "all")) return problem;
  for (const Result& other : run.results) {
    if (other.problem.kind != problem.kind || run.sweep_of(other).host != run.sweep_of(result).host) continue;
    if (const Words gpus = run.gpus_of(other); gpus.size() == 1 && gpus[0] != "all")
      add_once(problem.subject, gpus[0]);
  }
  return problem;
}

// Only a check passes judgement on the machine. Elsewhere a crash is something that could not be measured.
Ruling rule_on_failure(const Run& run, const Result& result, Docket& docket) {
  const bool open = run.is_check() && !result.faulty();
  const Verdict verdict = open ? Verdict::inconclusive : Verdict::fail;
  docket.add(verdict, run, result, on_path(run, result, with_culprits(run, result)));
  if (result.problem.kind == kinds::wrong_data || (run.is_check() && result.faulty()))
    docket.raise(Outcome::failed);
  docket.raise(open && !run.sweep_of(result).required ? Outcome::inconclusive : Outcome::unmeasured);
  return {.verdict = verdict};
}

Ruling rule_on_unsupported(const Run& run, const Result& result, Docket& docket) {
  if (result.problem.kind == kinds::absent && !run.sweep_of(result).required) return {};
  docket.add(Verdict::warn, run, result, result.problem);
  return {.verdict = Verdict::warn};
}

// A number that is too large for this machine is a limit that a sweep runs into. A device, a folder or an
// engine with which nothing could be measured was asked for by name, and so was a point that must meet a
// limit.
bool lacks_something_named(const Run& run, std::span<const Result> results) {
  const Sweep& sweep = run.sweep_of(results.front());
  const auto unsupported = [](const Result& result) { return result.status == Status::unsupported; };
  if (!sweep.required || std::ranges::none_of(results, unsupported)) return false;
  if (!sweep.limits.empty() || std::ranges::all_of(results, unsupported)) return true;
  if (std::ranges::any_of(results, [](const Result& result) { return result.problem.kind == kinds::absent; }))
    return true;
  for (const Axis& axis : *sweep.axes) {
    if (!std::holds_alternative<std::string>(axis.values.front())) continue;
    std::set<Value> possible;
    for (const Result& result : results) {
      if (!unsupported(result)) possible.insert(run.point_of(result).at(axis.name));
    }
    if (possible.size() < axis.values.size()) return true;
  }
  return false;
}

// A GPU on which every path was passed over has not been checked, however little each was required.
void rule_on_idle_gpus(const Run& run, Docket& docket) {
  std::map<std::pair<std::string, std::string>, bool> tried;
  for (const Result& result : run.results) {
    for (const std::string& gpu : run.gpus_of(result)) {
      if (find_named(run.machine_of(result).gpus, gpu) != nullptr)
        tried[{run.sweep_of(result).host, gpu}] |= result.status != Status::unsupported;
    }
  }
  for (const auto& [where, was_tried] : tried) {
    if (was_tried) continue;
    const Finding finding =
        on_host(where.first,
                {Verdict::inconclusive,
                 {where.second},
                 {"gpu-unmeasured", "none of its paths could be measured", "See the warnings on them."}});
    docket.add(finding.verdict, finding.subject, finding.problem);
    docket.raise(Outcome::inconclusive);
  }
}

void rule_on_coverage(const Run& run, Docket& docket) {
  if (run.is_check()) rule_on_idle_gpus(run, docket);
  std::span<const Result> rest = run.results;
  for (const Sweep& sweep : run.sweeps) {
    const std::size_t points = combinations(*sweep.axes);
    if (points > 0 && lacks_something_named(run, rest.first(points))) docket.raise(Outcome::unmeasured);
    rest = rest.subspan(points);
  }
  const Outcome lacking = run.is_check() ? Outcome::inconclusive : Outcome::unmeasured;
  if (std::ranges::none_of(run.results, &Result::ok)) docket.raise(lacking);
  if (run.complete()) return;

  const auto unvisited = static_cast<std::size_t>(
      std::ranges::count_if(run.results, [](const Result& result) { return !result.status; }));
  const auto absent = static_cast<std::size_t>(
      std::ranges::count_if(run.sweeps, [](const Sweep& sweep) { return sweep.absence.has_value(); }));
  const bool by_budget = run.ending == Ending::budget;
  const bool has_all_points = by_budget && unvisited == 0;
  if (!has_all_points) docket.raise(lacking);
  docket.add(has_all_points ? Verdict::warn : Verdict::inconclusive, {},
             {"incomplete",
              formatted("{} {}", by_budget ? "the budget ended" : "the run stopped early,",
                        unvisited == 0 ? "before every point had its trials"
                                       : formatted("with {} of {} unmeasured", unvisited,
                                                   counted(run.results.size() - absent, "point"))),
              formatted("Go on with `pitot {} --resume {}`{}.", run.verb, run.id,
                        by_budget ? " and a larger --budget; --dry-run says how long it needs" : "")});
}

void rule_on_results(const Run& run, std::vector<Ruling>& rulings, Docket& docket) {
  const std::vector<std::vector<Bound>> bounds = bounds_of(run);
  for (std::size_t i = 0; i < run.results.size(); ++i) {
    const Result& result = run.results[i];
    Ruling& ruling = rulings[i];
    if (result.ok()) ruling = rule_on_speed(run, result, bounds[i], docket);
    if (result.status == Status::failed) ruling = rule_on_failure(run, result, docket);
    if (result.status == Status::unsupported) ruling = rule_on_unsupported(run, result, docket);
    if (result.ok() && run.is_check() && !ruling.verdict) {
      docket.add(Verdict::pass, run, result,
                 {"data-verified", "the data was right; no limit says how fast it should be"});
    }
  }
}

}  // namespace

Judgement judge(const Run& run) {
  Judgement judgement;
  Docket docket;
  judgement.rulings.resize(run.results.size());
  if (!run.goal && !run.is_scan()) rule_on_results(run, judgement.rulings, docket);
  for (const Finding& seen : run.observations) {
    docket.add(seen.verdict, seen.subject, seen.problem);
    if (seen.verdict == Verdict::fail) docket.raise(Outcome::failed);
    if (seen.verdict == Verdict::inconclusive) docket.raise(Outcome::inconclusive);
  }
  if (run.goal) {
    rule_on_tuning(run, docket);
  } else if (run.is_scan()) {
    rule_on_scan(run, judgement, docket);
  } else if (run.is_import()) {
    find_cliffs(run, docket);
    if (std::ranges::none_of(run.results, &Result::ok)) docket.raise(Outcome::unmeasured);
  } else {
    if (run.versus) rule_on_versus(run, judgement, docket);
    rule_on_orders(run, docket);
    find_cliffs(run, docket);
    rule_on_coverage(run, docket);
  }
  judgement.ranking = rule_on_fleet({&run, 1}, docket);
  judgement.outcome = docket.outcome();
  judgement.findings = docket.take_findings();
  judgement.summary = summarise(run, judgement);
  return judgement;
}

Judgement judge_together(std::span<const Run> runs, std::span<const Judgement> judgements) {
  Judgement together;
  Docket docket;
  together.ranking = rule_on_fleet(runs, docket);
  for (const Judgement& own : judgements) docket.raise(own.outcome);
  together.outcome = docket.outcome();
  together.findings = docket.take_findings();
  together.summary = summarise_together(judgements, together.ranking);
  return together;
}

}  // namespace pitot
