#include "judge/docket.hpp"

#include <algorithm>

namespace pitot {

void Docket::add(Verdict verdict, const std::string& subject, const Problem& problem) {
  const auto [place, is_new] =
      places_.try_emplace({verdict, problem.kind, problem.message}, findings_.size());
  if (is_new) findings_.push_back({verdict, {}, problem});
  if (!subject.empty()) findings_[place->second].subject.push_back(subject);
}

void Docket::raise(Outcome outcome) {
  if (outcome_ == Outcome::passed || (outcome != Outcome::passed && outcome < outcome_)) outcome_ = outcome;
}

std::vector<Finding> Docket::take_findings() {
  std::ranges::stable_sort(findings_, std::greater<>(), &Finding::verdict);
  places_.clear();
  return std::move(findings_);
}

}  // namespace pitot
