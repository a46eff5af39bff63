#include "judge/docket.hpp"

#include <algorithm>

namespace pitot {

void Docket::add(Verdict verdict, const Words& subject, const Problem& problem) {
  const auto [place, is_new] =
      places_.try_emplace({verdict, problem.kind, problem.message}, findings_.size());
  if (is_new) findings_.push_back({verdict, {}, problem});
  for (const std::string& name : subject) {
    if (named_.emplace(place->second, name).second) findings_[place->second].subject.push_back(name);
  }
}

void Docket::add(Verdict verdict, const Run& run, const Result& result, const Problem& problem) {
  Words subject = problem.subject.empty() ? run.gpus_of(result) : problem.subject;
  std::erase(subject, "all");
  const std::string& host = run.sweep_of(result).host;
  if (subject.empty()) subject = {name_on_host(run, result)};
  const Finding finding = on_host(host, {verdict, subject, problem});
  add(verdict, finding.subject, finding.problem);
}

std::string name_on_host(const Run& run, const Result& result) {
  const std::string& host = run.sweep_of(result).host;
  return run.name_of(result).substr(host.empty() ? 0 : host.size() + 2);
}

std::string resuming_command(const Run& run) {
  Words words{"pitot", run.verb, "--resume", run.id};
  for (std::size_t i = 0; i < run.command.size() && run.command[i] != "--"; ++i) {
    const std::string& word = run.command[i];
    if (contains({"--store", "--clocks"}, split(word, '=').front()) ||
        (i > 0 && contains({"--store", "--clocks"}, run.command[i - 1])))
      words.push_back(word);
  }
  return shell_line(words);
}

Problem on_path(const Run& run, const Result& result, Problem problem) {
  const Words gpus = run.gpus_of(result);
  if (!problem.subject.empty() || (!gpus.empty() && gpus != Words{"all"}))
    problem.message = run.name_of(result) + ": " + problem.message;
  return problem;
}

void Docket::raise(Outcome outcome) {
  if (outcome_ == Outcome::passed || (outcome != Outcome::passed && outcome < outcome_)) outcome_ = outcome;
}

std::vector<Finding> Docket::take_findings() {
  const auto is_repeated = [&](const Finding& finding) {
    const auto graver = places_.find({Verdict::fail, finding.problem.kind, finding.problem.message});
    return finding.verdict != Verdict::fail && graver != places_.end() &&
           std::ranges::all_of(finding.subject, [&](const std::string& name) {
             return named_.contains({graver->second, name});
           });
  };
  std::erase_if(findings_, is_repeated);
  std::ranges::stable_sort(findings_, std::greater<>(), [](const Finding& finding) {
    return std::pair{finding.verdict, finding.problem.kind != "noisy" && finding.problem.kind != kinds::busy};
  });
  places_.clear();
  return std::move(findings_);
}

Finding on_host(const std::string& host, Finding finding) {
  if (host.empty()) return finding;
  if (!finding.subject.empty() && !finding.problem.message.starts_with(host + ": "))
    finding.problem.message.insert(0, join(finding.subject) + ": ");
  finding.subject = {host};
  return finding;
}

}  // namespace pitot
