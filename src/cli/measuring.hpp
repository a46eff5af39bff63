// What `check` and `run` have in common: plan or reopen a run, measure it, store it, judge it and print it.
#pragma once

#include <vector>

#include "bench/request.hpp"
#include "cli/verbs.hpp"

namespace pitot {

// `fallback` holds where the options give neither a budget nor a number of trials.
Outcome measure_anew(std::vector<Request> requests, Allowance fallback, const Options& options,
                     const Catalogue& catalogue);

// For --resume.
Outcome measure_further(const Options& options, const Catalogue& catalogue);

}  // namespace pitot
