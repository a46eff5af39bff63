// What `check`, `run` and `tune` have in common: plan or reopen a run, measure it, store it, judge it and
// print it.
#pragma once

#include <vector>

#include "bench/request.hpp"
#include "cli/hosts.hpp"
#include "cli/verbs.hpp"
#include "store/journal.hpp"

namespace pitot {

struct Commission {
  std::vector<Request> requests;
  Allowance allowance;  // Where the options give neither a budget nor a number of trials.
  bool inspect = false;
  std::optional<Inventory> inventory;  // If the drivers have been asked already.
  std::optional<Goal> goal;            // With one, its one request is tuned.
};

// `words` are a benchmark and its name=values, and `program` is what followed the --.
Request request_from(const Words& words, const Words& program, const Catalogue& catalogue);

Outcome measure_anew(Commission commission, const Options& options, const Catalogue& catalogue);

// For --resume.
Outcome measure_further(const Options& options, const Catalogue& catalogue);

// The steps of those, for verbs that plan their runs in their own way.
Run blank_run(const Options& options);
// Nothing where the default store cannot be written, as in a read-only home: that is no reason not to
// measure.
std::optional<Journal> open_new_journal(const Options& options, Run& run);
// The same for a run that was measured elsewhere, with all of its results.
std::optional<Journal> store_whole(const Options& options, Run& run);
Outcome measure(Run& run, std::optional<Journal> journal, Hosts& hosts, const Options& options,
                const Catalogue& catalogue);
// Judges it, and writes it out.
Outcome conclude(const Run& run, const std::optional<Journal>& journal, const Options& options);

}  // namespace pitot
