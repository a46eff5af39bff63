// pitot report [RUN]
#include "cli/outputs.hpp"
#include "judge/judge.hpp"
#include "store/store.hpp"

namespace pitot {

Outcome perform_report(const Options& options, const Catalogue& /*catalogue*/) {
  check_output_files(options);
  const Run run = load_run(
      find_run(options.store.value_or(default_store()), options.words.empty() ? "last" : options.words[0]));
  write_outputs(options, run, judge(run));
  return Outcome::passed;
}

}  // namespace pitot
