// pitot plan make TYPE, and pitot plan check PLAN
#include <unistd.h>

#include <algorithm>

#include "cli/outputs.hpp"
#include "cli/plan_inputs.hpp"
#include "cli/terminal.hpp"
#include "core/format.hpp"
#include "core/grammar.hpp"
#include "core/names.hpp"
#include "core/quantity.hpp"
#include "plan/files.hpp"
#include "plan/planner.hpp"
#include "plan/sizes.hpp"
#include "report/plans.hpp"

namespace pitot {
namespace {

struct Sizes {
  Shares shares;
  std::optional<Bytes> total;
};

Sizes sizes_from(const PlanOptions& options, Movement type, std::size_t gpus, std::size_t root) {
  if (options.size) check_total(*options.size);
  if (!options.table) return {even_shares(type, gpus, root), options.size};
  const PairTable<Bytes> table = read_size_table(*options.table, type, gpus, root);
  return {shares_of(table, type, root), options.size.value_or(total_of(table, type, root))};
}

template <typename Enum>
Enum chosen(const std::string& name, const std::string& word) {
  const auto all = spellings(Enum{});
  return from_spelling<Enum>(value_text(parse_items(choice(name, {all.begin(), all.end()}, ""), {word})[0]));
}

Appraisal appraisal_of(const Design& design, const Network& network, const Sizes& sizes, const Words& notes) {
  const std::vector<Bytes> usual{256_KiB, 4_MiB, 64_MiB, 1_GiB, 32_GiB};
  Appraisal appraisal = appraise(design.plan, network, sizes.shares,
                                 sizes.total ? std::vector{*sizes.total} : usual, design.bound);
  appraisal.notes.insert(appraisal.notes.begin(), notes.begin(), notes.end());
  return appraisal;
}

void check_plan(const Options& options) {
  if (options.plan.method || options.plan.sync || !options.output_files.empty())
    throw UsageError("--method, --sync and -o are for `pitot plan make`", "Leave them out.");
  Words notes;
  const Fabric fabric = fabric_from(options, notes);
  const Plan plan = read_plan_file(options.words[1], root_from(options.plan, fabric), notes);
  const Network network = network_for(fabric, plan);
  refuse_disconnected(network);
  const Appraisal appraisal =
      appraisal_of({plan}, network, sizes_from(options.plan, plan.type, plan.gpus, plan.root), notes);
  print_result([&](const Sink& sink) {
    write_appraisal(plan, network, appraisal, *options.format, style_of(STDOUT_FILENO), sink);
  });
}

// Without -o the plan is the result, and its price goes beside the progress.
void make(const Options& options) {
  const auto type =
      chosen<Movement>("the type", options.words[1] == "alltoall" ? "all2all" : options.words[1]);
  const auto method = chosen<Method>("--method", options.plan.method.value_or("optimal"));
  if (type == Movement::all2all && options.plan.root)
    throw UsageError("an all2all has no root", "Leave out --root.");
  for (const std::string& file : options.output_files) check_writable(file);
  for (const auto& input : {options.plan.topology, options.plan.table, options.plan.measured})
    check_outputs_spare(options, input.value_or(""));
  Words notes;
  const Fabric fabric = fabric_from(options, notes);
  const Network network = network_of(fabric);
  const std::size_t root = root_from(options.plan, fabric).value_or(0);
  const Sizes sizes = sizes_from(options.plan, type, network.gpus, root);
  Brief brief{{type, root, sizes.shares}, method, std::nullopt, options.plan.sync ? Mode::sync : Mode::async};
  if (sizes.total > 0_B)
    brief.share = sizes.total->as_double() / static_cast<double>(share_count(type, network.gpus));
  if (!options.plan.size && sizes.total > 0_B && sizes.total < 1_MiB)
    notes.push_back(formatted("It is made for the table's {} in all. If those are proportions, give --size.",
                              size_text(*sizes.total)));
  if (fabric.uses_all_pcie && method == Method::optimal) {
    Fabric links = fabric;
    links.uses_all_pcie = false;
    brief.rival = make_plan(network_of(links), brief).plan;
  }
  const Design design = make_plan(network, brief);
  for (const std::string& file : options.output_files)
    replace_file(file, [&](const Sink& sink) { sink(plan_text(design.plan)); });

  const Network used = network_for(fabric, design.plan);
  Appraisal appraisal = appraisal_of(design, used, sizes, notes);
  appraisal.mode = brief.mode;
  if (!options.output_files.empty()) {
    print_result([&](const Sink& sink) {
      write_appraisal(design.plan, used, appraisal, *options.format, style_of(STDOUT_FILENO), sink);
    });
    return;
  }
  print_result(plan_text(design.plan));
  write_appraisal(design.plan, used, appraisal, format_named("table"), style_of(STDERR_FILENO),
                  [](std::string_view text) { print_note(std::string(text)); });
}

}  // namespace

Outcome perform_plan(const Options& options, const Catalogue& /*catalogue*/) {
  if (options.words.size() != 2 || !contains({"make", "check"}, options.words[0]))
    throw UsageError("plan takes make and a type, or check and a file",
                     "Try `pitot plan make all2all -o plan.json`, or `pitot plan check plan.json`.");
  (options.words[0] == "make" ? make : check_plan)(options);
  return Outcome::passed;
}

}  // namespace pitot
