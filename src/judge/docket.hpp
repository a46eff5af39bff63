// Collects findings, and the outcome that they add up to.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/judgement.hpp"

namespace pitot {

class Docket {
 public:
  // Findings that say the same are one finding with several subjects. An empty subject is the whole run.
  void add(Verdict verdict, const std::string& subject, const Problem& problem);
  // Keeps the gravest: failed, then unmeasured, then inconclusive.
  void raise(Outcome outcome);

  Outcome outcome() const { return outcome_; }
  // The worst first.
  std::vector<Finding> take_findings();

 private:
  std::vector<Finding> findings_;
  std::map<std::tuple<Verdict, std::string, std::string>, std::size_t> places_;
  Outcome outcome_ = Outcome::passed;
};

}  // namespace pitot
