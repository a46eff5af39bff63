// Collects findings, and the outcome that they add up to.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "core/run.hpp"

namespace pitot {

class Docket {
 public:
  // Findings that say the same are one finding with several subjects. An empty subject is the whole run.
  void add(Verdict verdict, const Words& subject, const Problem& problem);
  // Its subject is the GPUs at fault, or those of the result, or else the result's name.
  void add(Verdict verdict, const Run& run, const Result& result, const Problem& problem);
  // Keeps the gravest: failed, then unmeasured, then inconclusive.
  void raise(Outcome outcome);

  Outcome outcome() const { return outcome_; }
  // The worst first, and among equals what concerns only the noise last. None repeats a graver one.
  std::vector<Finding> take_findings();

 private:
  std::vector<Finding> findings_;
  std::map<std::tuple<Verdict, std::string, std::string>, std::size_t> places_;
  std::set<std::pair<std::size_t, std::string>> named_;
  Outcome outcome_ = Outcome::passed;
};

// The result's name without its host before it.
std::string name_on_host(const Run& run, const Result& result);

// With those of its options that must be given again.
std::string resuming_command(const Run& run);

// For a problem of this one path: where GPUs will be the finding's subject, its message begins with the path.
Problem on_path(const Run& run, const Result& result, Problem problem);

// One machine's finding as a run of several has it: the host is its subject, and its message names the parts.
// With no host it stays as it is.
Finding on_host(const std::string& host, Finding finding);

}  // namespace pitot
