#include "stats/stopping.hpp"

#include "stats/estimate.hpp"

namespace pitot {

bool has_enough_trials(const Run& run, const Result& result) {
  if (run.allowance.trials) return result.trials() >= *run.allowance.trials;
  return result.trials() >= least_trials &&
         estimate(result.samples[run.sweep_of(result).main_metric()]).margin() <= target_margin;
}

std::string stop_reason(const Run& run, const Result& result) {
  if (run.is_import()) return "imported";
  if (has_enough_trials(run, result)) return run.allowance.trials ? "trials" : "precision";
  return run.ending == Ending::budget ? "budget" : "interrupted";
}

}  // namespace pitot
