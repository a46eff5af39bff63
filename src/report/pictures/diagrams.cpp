// A checked machine and a scanned network, drawn from their results' devices and hosts.
#include <algorithm>
#include <map>
#include <set>

#include "core/quantity.hpp"
#include "report/pictures/pictures.hpp"
#include "report/sheets.hpp"

namespace pitot {
namespace {

constexpr std::size_t most_units = 16;
constexpr std::size_t most_arcs = 12;
constexpr std::size_t most_machines = 6;

// It has no text if the machine has no such path.
Gauge gauge_of(const Report& report, const Result& result, std::size_t metric) {
  const std::optional<Verdict> verdict = ruling_of(report, result).verdict;
  const std::optional<Figure> figure = figure_of(report, result, metric);
  Gauge gauge{.flagged = verdict > Verdict::pass, .failed = verdict == Verdict::fail};
  if (figure) {
    gauge.text = measure_text(figure->value, report.run.sweep_of(result).declaration->metrics[metric].unit);
    gauge.share = figure->limit ? std::optional(figure->value / *figure->limit) : std::nullopt;
    gauge.hover = figure->hover;
  } else if (verdict) {
    gauge.text = result.status == Status::failed ? "failed" : "skipped";
    gauge.hover = report.run.name_of(result) + "\n" + result.problem.message;
  }
  return gauge;
}

bool is_worse(const Gauge& a, const Gauge& b) {
  return std::tuple{!a.failed, !a.flagged, a.share.value_or(2)} <
         std::tuple{!b.failed, !b.flagged, b.share.value_or(2)};
}

void keep_worse(Gauge& kept, const Gauge& other) {
  if (kept.text.empty() || is_worse(other, kept)) kept = other;
}

// A fault of the unit itself shows in most of its paths, and so in the middle one.
Gauge middle_of(std::vector<Gauge> gauges) {
  if (gauges.empty()) return {};
  std::ranges::sort(gauges, is_worse);
  Gauge middle = gauges[gauges.size() / 2];
  middle.hover = formatted("The median of {}:\n{}", counted(gauges.size(), "path"), middle.hover);
  return middle;
}

using Pairs = std::map<std::pair<std::size_t, std::size_t>, Gauge>;

// Those with a finding that is not their units' own.
void add_bad_arcs(const Pairs& pairs, const std::function<bool(std::size_t)>& is_bad, Diagram& diagram) {
  for (const auto& [ends, gauge] : pairs) {
    if (gauge.flagged && !is_bad(ends.first) && !is_bad(ends.second) && diagram.arcs.size() < most_arcs)
      diagram.arcs.push_back({ends.first, ends.second, gauge});
  }
}

// In a run of several hosts a finding's subject is the host, and its message names the GPU.
bool is_blamed(const Report& report, const std::string& host, const std::string& gpu) {
  return std::ranges::any_of(report.judgement.findings, [&](const Finding& finding) {
    return finding.verdict == Verdict::fail &&
           (contains(finding.subject, gpu) ||
            (contains(finding.subject, host) && finding.problem.message.starts_with(gpu + ":")));
  });
}

class MachineSketch {
 public:
  MachineSketch(const Report& report, const Machine& machine) : report_(report) {
    Words models;
    for (const GpuRecord& gpu : std::span(machine.gpus).first(std::min(machine.gpus.size(), most_units))) {
      diagram_.units.push_back({.name = gpu.name, .failed = is_blamed(report, machine.host, gpu.name)});
      add_once(models, gpu.model);
    }
    diagram_.heading = {
        machine.host + (models.empty() ? "" : formatted(": {} x {}", machine.gpus.size(), join(models))),
        "Each path is coloured by its share of the hardware's limit, and ! has a finding."};
    if (!models.empty())
      diagram_.heading.subtitle += " Arrows are copies to and from a GPU; its box has its own memory.";
    diagram_.hub =
        formatted("{}, {}, {}", machine.cpu, counted(machine.cores, "core"), rough_size(machine.memory));
  }

  void add(const Result& result) {
    const Run& run = report_.run;
    const Sweep& sweep = run.sweep_of(result);
    const Gauge gauge = gauge_of(report_, result, sweep.main_metric());
    if (gauge.text.empty()) return;
    const Point point = run.point_of(result);
    const auto unit_at = [&](const char* name) {
      return point.find(name) != nullptr ? find_named(diagram_.units, value_text(point.at(name))) : nullptr;
    };
    Diagram::Unit* from = unit_at("from");
    Diagram::Unit* to = unit_at("to");
    Diagram::Unit* own = from != nullptr && from == to ? from : unit_at("device");
    if (own != nullptr) {
      if (gauge.flagged ||
          (from == nullptr && sweep.declaration->metrics[sweep.main_metric()].unit == units::rate))
        keep_worse(own->own, gauge);
    } else if (from != nullptr && to != nullptr) {
      const std::pair ends = std::minmax({static_cast<std::size_t>(from - diagram_.units.data()),
                                          static_cast<std::size_t>(to - diagram_.units.data())});
      keep_worse(pairs_[ends], gauge);
      if (const Fact* path = find_named(result.facts, "path"); path != nullptr && path->value == "NVLink")
        linked_[ends] = {};
    } else if (from != nullptr || to != nullptr) {
      keep_worse(from != nullptr ? from->up : to->down, gauge);
    } else if (diagram_.paths.size() < most_units) {
      diagram_.paths.emplace_back(run.name_of(result).substr(sweep.host.empty() ? 0 : sweep.host.size() + 2),
                                  gauge);
    }
  }

  Picture finish() {
    std::set<std::size_t> on_links;
    for (const auto& [ends, gauge] : linked_) on_links.insert({ends.first, ends.second});
    if (linked_.size() * 2 < on_links.size() * (on_links.size() - 1) ||
        (on_links.size() == 2 && pairs_.size() > 1)) {
      for (const auto& [ends, gauge] : pairs_) {
        if (linked_.contains(ends) || gauge.flagged)
          diagram_.arcs.push_back({ends.first, ends.second, gauge});
      }
    } else if (!pairs_.empty()) {
      diagram_.fabric = linked_.empty() ? "GPU to GPU" : "GPU to GPU, by NVLink";
      for (std::size_t unit = 0; unit < diagram_.units.size(); ++unit) {
        std::vector<Gauge> own;
        for (const auto& [ends, gauge] : pairs_) {
          if (ends.first == unit || ends.second == unit) own.push_back(gauge);
        }
        Gauge& port = diagram_.units[unit].port = middle_of(std::move(own));
        if (on_links.empty() || on_links.contains(unit)) continue;
        port = {"no NVLink", std::nullopt, true, diagram_.units[unit].failed, port.hover};
      }
      add_bad_arcs(pairs_, [&](std::size_t unit) { return diagram_.units[unit].port.flagged; }, diagram_);
    }
    return draw(diagram_);
  }

 private:
  const Report& report_;
  Diagram diagram_;
  Pairs pairs_;
  Pairs linked_;
};

struct Direction {
  std::string from;
  std::string to;
  Gauge gauge;
  double rate;
};

// Where a link's limit is not known, the median pair stands for it.
std::vector<Direction> directions_of(const Report& report) {
  std::vector<Direction> directions;
  std::vector<double> rates;
  for (const Result& result : report.run.results) {
    const std::size_t metric = report.run.sweep_of(result).declaration->metric_index("algbw");
    const Point point = report.run.point_of(result);
    const std::optional<Figure> figure = figure_of(report, result, metric);
    if (figure) rates.push_back(figure->value);
    if (const Gauge gauge = gauge_of(report, result, metric); !gauge.text.empty())
      directions.push_back({point.word("from"), point.word("to"), gauge, figure ? figure->value : 0});
  }
  std::ranges::sort(rates);
  for (Direction& direction : directions) {
    if (direction.rate > 0) direction.gauge.share = direction.rate / rates[rates.size() / 2];
  }
  return directions;
}

Picture network_of(const Report& report) {
  const std::vector<Direction> directions = directions_of(report);
  std::map<std::string, std::vector<Gauge>> sent;
  std::map<std::string, std::vector<Gauge>> received;
  for (const Direction& direction : directions) {
    sent[direction.from].push_back(direction.gauge);
    received[direction.to].push_back(direction.gauge);
  }
  Diagram diagram{{"The network",
                   "Each host's median rate in and out, coloured by its share of the median pair's. An arc "
                   "is a link with a finding."},
                  counted(report.run.machines.size(), "host")};
  for (const Machine& machine : report.run.machines)
    diagram.units.push_back({.name = machine.host,
                             .down = middle_of(received[machine.host]),
                             .up = middle_of(sent[machine.host])});
  for (Diagram::Unit& unit : diagram.units)
    unit.failed =
        unit.up.failed || unit.down.failed || (unit.up.text.empty() && is_blamed(report, "", unit.name));
  if (diagram.units.size() > most_units / 2) {
    std::ranges::stable_partition(diagram.units, [&](const Diagram::Unit& unit) {
      return !contains(report.judgement.healthy, unit.name);
    });
    std::map<std::string, bool> is_named;
    for (const Finding& finding : report.judgement.findings) {
      for (const std::string& host : finding.subject) is_named[host] |= finding.verdict == Verdict::fail;
    }
    std::ranges::stable_partition(diagram.units,
                                  [&](const Diagram::Unit& unit) { return is_named[unit.name]; });
    diagram.units.resize(most_units / 2);
    diagram.hub += formatted(", of which {} are drawn, those with findings first", diagram.units.size());
  }
  Pairs pairs;
  for (const Direction& direction : directions) {
    const Diagram::Unit* from = find_named(diagram.units, direction.from);
    const Diagram::Unit* to = find_named(diagram.units, direction.to);
    if (from == nullptr || to == nullptr || from->up.flagged || to->down.flagged) continue;
    keep_worse(pairs[std::minmax({static_cast<std::size_t>(from - diagram.units.data()),
                                  static_cast<std::size_t>(to - diagram.units.data())})],
               direction.gauge);
  }
  add_bad_arcs(pairs, [](std::size_t /*unit*/) { return false; }, diagram);
  return draw(diagram);
}

}  // namespace

std::vector<Picture> diagrams_of(const Dossier& dossier) {
  std::vector<Picture> pictures;
  std::vector<std::pair<const Report*, const Machine*>> machines;
  std::map<const Machine*, std::vector<const Result*>> results;
  std::map<const Machine*, Verdict> worst;
  for (const Report& report : dossier.reports) {
    if (report.run.is_scan()) pictures.push_back(network_of(report));
    for (const Result& result : report.run.is_check() ? report.run.results : std::span<const Result>{}) {
      // A long sweep is a curve, and not so many paths.
      const Sweep& sweep = report.run.sweep_of(result);
      if (combinations(*sweep.axes) > 16 && curve_axis(sweep) != nullptr) continue;
      const Machine* machine = &report.run.machine_of(result);
      if (!results.contains(machine)) machines.emplace_back(&report, machine);
      results[machine].push_back(&result);
      worst[machine] = std::max(worst[machine], ruling_of(report, result).verdict.value_or(Verdict::pass));
    }
  }
  // Of a fleet, the worst few, and one that is well.
  if (machines.size() > 2)
    std::ranges::stable_sort(machines, std::greater<>(),
                             [&](const auto& entry) { return worst[entry.second]; });
  for (const auto& [report, machine] : std::span(machines).first(std::min(machines.size(), most_machines))) {
    MachineSketch sketch(*report, *machine);
    for (const Result* result : results[machine]) sketch.add(*result);
    pictures.push_back(sketch.finish());
    if (machines.size() > 2 && worst[machine] == Verdict::pass) break;
  }
  return pictures;
}

}  // namespace pitot
