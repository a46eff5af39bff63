// What `check`, `run` and `tune` have in common: plan or reopen a run, measure it, store it, judge it and
// print it.
#pragma once

#include <vector>

#include "bench/request.hpp"
#include "cli/verbs.hpp"

namespace pitot {

struct Commission {
  std::vector<Request> requests;
  Allowance allowance;  // Where the options give neither a budget nor a number of trials.
  bool inspect = false;
  std::optional<Inventory> inventory;  // If the drivers have been asked already.
  std::optional<Goal> goal;            // With one, its one request is tuned.
};

Outcome measure_anew(Commission commission, const Options& options, const Catalogue& catalogue);

// For --resume.
Outcome measure_further(const Options& options, const Catalogue& catalogue);

}  // namespace pitot
