#include "cli/as/tools.hpp"
#include "cli/terminal.hpp"

namespace pitot {
namespace {

struct Tool {
  const char* name;
  Outcome (*perform)(Options, const Catalogue&);
};
constexpr Tool tools[] = {{"bandwidthTest", as_bandwidth_test},
                          {"ds_io", as_ds_io},
                          {"ds_nvme_tune", as_ds_nvme_tune},
                          {"all_reduce_perf", as_nccl_test},
                          {"all_gather_perf", as_nccl_test},
                          {"reduce_scatter_perf", as_nccl_test},
                          {"broadcast_perf", as_nccl_test},
                          {"reduce_perf", as_nccl_test},
                          {"alltoall_perf", as_nccl_test},
                          {"gather_perf", as_nccl_test},
                          {"scatter_perf", as_nccl_test},
                          {"sendrecv_perf", as_nccl_test},
                          {"lgm_run", as_lgm_run}};

}  // namespace

Words flags_of(const Run& run) { return {run.command.begin() + 3, run.command.end()}; }

Outcome print_usage(const std::string& usage) {
  print_result(usage);
  return Outcome::passed;
}

bool is_imitated_tool(const std::string& name) { return find_named(tools, name) != nullptr; }

Outcome imitate(const Words& arguments, const Catalogue& catalogue) {
  const std::string name = Path(arguments.front()).filename();
  const Tool* tool = find_named(tools, name);
  if (tool == nullptr)
    throw UsageError("pitot cannot stand in for " + in_quotes(name), suggest(name, names_of(tools)));
  // It is stored as the run that it is.
  const std::span<const Verb> all = verbs();
  Options options{.verb = find_named(all, "run"),
                  .start = Clock::now(),
                  .command = {"pitot", "as", name},
                  .words = {arguments.begin() + 1, arguments.end()}};
  options.command.insert(options.command.end(), options.words.begin(), options.words.end());
  return tool->perform(std::move(options), catalogue);
}

Outcome perform_as(const Options& /*options*/, const Catalogue& /*catalogue*/) {
  throw UsageError("as needs a tool", suggest("", names_of(tools)));
}

}  // namespace pitot
