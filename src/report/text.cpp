// A run as text for a terminal: the machine, the results, the findings and the verdict.
#include <algorithm>
#include <map>

#include <utility>
#include "core/format.hpp"
#include "core/names.hpp"
#include "core/quantity.hpp"
#include "report/text_parts.hpp"

namespace pitot {
namespace {

// More than this is a list for JSON, and not for the eye.
constexpr std::size_t most_subjects = 4;
constexpr std::size_t most_of_a_kind = 4;

std::string subject_text(const Words& subject, std::string_view separator = "; ") {
  if (subject.size() <= most_subjects) return join(subject, separator);
  const Words first(subject.begin(), subject.begin() + most_subjects - 1);
  return formatted("{} and {} more", join(first, separator), subject.size() - first.size());
}

void write_findings(const Report& report, const Sink& sink) {
  constexpr std::size_t indent = 6;
  const std::string margin(indent, ' ');
  std::map<std::string, std::size_t> of_kind;
  for (const Finding& finding : report.judgement.findings) {
    if (finding.verdict == Verdict::pass || ++of_kind[finding.problem.kind] > most_of_a_kind) continue;
    const std::string word = finding.verdict == Verdict::inconclusive ? "open" : spelling(finding.verdict);
    const auto is_said = [&](const std::string& name) {
      return finding.problem.message.find(name) != std::string::npos;
    };
    const std::string subject =
        std::ranges::all_of(finding.subject, is_said) ? "" : subject_text(finding.subject) + ": ";
    sink("\n" + wrapped(report.style.tinted(finding.verdict, word) + "  ", indent,
                        subject + finding.problem.message + "."));
    if (!finding.problem.remedy.empty()) sink(wrapped(margin, indent, finding.problem.remedy));
  }
  for (const auto& [kind, count] : of_kind) {
    if (count <= most_of_a_kind) continue;
    sink("\n" + wrapped(margin, indent,
                        formatted("{} more findings of the kind {} are in --format json.",
                                  count - most_of_a_kind, kind)));
  }
}

void write_verdict(const Report& report, const Sink& sink) {
  const Judgement& judgement = report.judgement;
  const bool passed = judgement.outcome == Outcome::passed;
  if (passed && !report.run.is_check() && !report.run.is_scan()) return;
  const bool warned = !judgement.findings.empty() && judgement.findings.front().verdict != Verdict::pass;
  bool partial = false;
  for (std::size_t i = 0; i < judgement.rulings.size(); ++i) {
    const std::optional<Verdict> verdict = judgement.rulings[i].verdict;
    partial = partial || verdict == Verdict::inconclusive || (verdict && !report.run.results[i].ok());
  }
  const char* pass = warned ? "PASS, with warnings:" : "PASS:";
  const std::map<Outcome, std::pair<std::string, Verdict>> words{
      {Outcome::passed, {partial ? "PASS, in part:" : pass, partial ? Verdict::warn : Verdict::pass}},
      {Outcome::failed, {"FAIL:", Verdict::fail}},
      {Outcome::unmeasured, {"INCOMPLETE:", Verdict::inconclusive}},
      {Outcome::inconclusive, {"INCONCLUSIVE:", Verdict::inconclusive}}};
  const auto& [word, tint] = words.at(judgement.outcome);
  sink("\n" + report.style.tinted(tint, word) +
       wrapped("", 0, word + " " + judgement.summary).substr(word.size()));
}

// Hosts that are alike are described once.
void write_machines(const Report& report, const Sink& sink) {
  std::vector<std::pair<Machine, Words>> kinds;
  for (Machine machine : report.run.machines) {
    const std::string host = std::exchange(machine.host, "");
    auto kind = std::ranges::find(kinds, machine_text(machine, {}),
                                  [](const auto& entry) { return machine_text(entry.first, {}); });
    if (kind == kinds.end()) kind = kinds.insert(kind, {machine, {}});
    kind->second.push_back(host);
  }
  for (auto& [machine, hosts] : kinds) {
    machine.host = subject_text(hosts, ", ");
    sink(machine_text(machine, report.style));
  }
}

std::string gpus_text(const Machine& machine, const Style& style) {
  if (machine.gpus.empty()) return "";
  Words kinds;
  for (const GpuRecord& gpu : machine.gpus) {
    const auto alike = std::ranges::count(machine.gpus, gpu.model, &GpuRecord::model);
    add_once(kinds, formatted("{} x {} ({})", alike, gpu.model, rough_size(gpu.memory)));
  }
  Words versions;
  for (const char* name : {"driver", "cuda", "hip", "opencl"}) {
    if (const Fact* version = find_named(machine.versions, name))
      versions.push_back(version->name + " " + version->value);
  }
  return labelled(style, "Devices", join(kinds) + "; " + join(versions));
}

}  // namespace

std::string labelled(const Style& style, const std::string& label, const std::string& text) {
  constexpr std::size_t indent = 9;
  return wrapped(style.bold(label) + std::string(indent - label.size(), ' '), indent, text);
}

std::string machine_text(const Machine& machine, const Style& style) {
  const std::string hardware = formatted(
      "{}: {}, {}{}{}, {} of memory{}", machine.host, machine.cpu,
      machine.sockets > 1 ? counted(machine.sockets, "socket") + ", " : "", counted(machine.cores, "core"),
      machine.threads > machine.cores ? formatted(" ({} threads)", machine.threads) : "",
      rough_size(machine.memory),
      machine.numa_nodes > 1 ? formatted(" in {} NUMA nodes", machine.numa_nodes) : "");
  return labelled(style, "Machine", hardware + (machine.is_virtual ? " (a virtual machine)" : "")) +
         labelled(style, "System", formatted("{}, Linux {}", machine.system, machine.kernel)) +
         gpus_text(machine, style);
}

std::string sweep_text(const Sweep& sweep) {
  std::string text = (sweep.host.empty() ? "" : sweep.host + ": ") + sweep.declaration->name;
  for (const Axis& axis : *sweep.axes) {
    Words values;
    for (std::size_t i = 0; i < axis.values.size(); ++i) {
      if (axis.values.size() <= 8 || i < 2 || i + 1 == axis.values.size())
        values.push_back(value_text(axis.values[i]));
    }
    if (values.size() < axis.values.size()) values.insert(values.end() - 1, "...");
    text += " " + shell_word(axis.name + "=" + join(values, ","));
  }
  return text;
}

void write_text(const Report& report, const Sink& sink) {
  write_machines(report, sink);
  Words storage;
  for (const Result& result : report.run.results) {
    const Fact* fact = find_named(result.facts, "storage");
    if (fact == nullptr) continue;
    const Point point = report.run.point_of(result);
    const Value* place = point.find("file") != nullptr ? point.find("file") : point.find("dir");
    const std::string text =
        (place != nullptr && result.parts.empty() ? value_text(*place) + ": " : "") + fact->value;
    add_once(storage, text);
  }
  for (const std::string& text : storage) sink(labelled(report.style, "Storage", text));

  Words well;
  for (const Finding& seen : report.run.observations) {
    if (seen.verdict == Verdict::pass) add_once(well, seen.problem.message);
  }
  if (!well.empty()) sink(labelled(report.style, "Health", join(well, "; ")));

  if (report.run.is_scan()) {
    write_scan(report, sink);
  } else {
    (report.run.goal ? write_tuning : (report.run.is_check() ? write_paths : write_sweeps))(report, sink);
  }
  for (const Finding& finding : report.judgement.findings) {
    if (finding.verdict != Verdict::pass || !finding.problem.kind.starts_with("order-")) continue;
    sink("\n" + labelled(report.style, "Order", finding.problem.message) +
         labelled(report.style, "", finding.problem.remedy));
  }
  write_findings(report, sink);
  write_verdict(report, sink);
}

}  // namespace pitot
