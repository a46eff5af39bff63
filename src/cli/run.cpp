// pitot run BENCHMARK [name=values...]
#include "cli/measuring.hpp"
#include "runner/planner.hpp"

namespace pitot {

Outcome perform_run(const Options& options, const Catalogue& catalogue) {
  if (options.resume) return measure_further(options, catalogue);
  if (options.words.empty())
    throw UsageError("run needs a benchmark", "`pitot list` shows them. Try `pitot run memory`.");
  std::vector<Request> requests{{.benchmark = &find_benchmark(catalogue, options.words.front())}};
  assign_values(requests, {options.words.begin() + 1, options.words.end()});
  return measure_anew({std::move(requests), {.budget = default_budget, .elastic = true}}, options, catalogue);
}

}  // namespace pitot
