#include "cli/measuring.hpp"

#include <unistd.h>

#include <algorithm>
#include <random>

#include <cmath>
#include "cli/outputs.hpp"
#include "cli/progress_line.hpp"
#include "cli/terminal.hpp"
#include "core/format.hpp"
#include "health/health.hpp"
#include "judge/judge.hpp"
#include "report/preview.hpp"
#include "runner/clocks.hpp"
#include "runner/planner.hpp"
#include "runner/ranks.hpp"
#include "runner/rounds.hpp"
#include "runner/scan.hpp"
#include "runner/survey.hpp"
#include "runner/tuner.hpp"
#include "runner/tuning_plan.hpp"
#include "runner/versus.hpp"
#include "store/journal.hpp"
#include "store/store.hpp"
#include "topology/machine.hpp"

namespace pitot {
namespace {

Allowance allowance_from(const Options& options, const Allowance& fallback) {
  return options.budget || options.trials ? Allowance{options.budget, options.trials} : fallback;
}

bool has_inspected_gpus(const Run& run) {
  return !run.machines.front().gpus.empty() && std::ranges::any_of(run.observations, [](const Finding& seen) {
    return seen.problem.kind != "clocks-locked";
  });
}

// Returns the signal that ended it, if one did.
std::optional<int> run_trials(Run& run, std::optional<Journal>& journal, Admission admission, Hosts& hosts,
                              const Options& options, const Catalogue& catalogue) {
  Interrupts interrupts;
  ProgressLine progress;
  std::optional<Tuner> tuner;
  if (run.goal) tuner.emplace(run, catalogue, admission);
  RunnerSetup setup{
      .start = options.start,
      .timeout = options.timeout,
      .cluster = [&]() -> const Cluster& { return hosts.cluster(); },
      .record =
          [&](const Result& result, const Trial& trial) {
            if (journal) journal->add(result, trial);
          },
      .round_ended =
          [&] {
            if (journal) journal->sync();
          },
      .rule = [&] { return judge(run).rulings; },
      .show = [&](const Progress& now) { progress.show(now); },
  };
  if (tuner) setup.choose = [&](double spent) { return tuner->next_round(spent); };
  run.choice.reset();
  run.ending = Ending::unknown;
  if (journal) journal->begin(run.allowance);
  const std::size_t observed = run.observations.size();
  const Ending ending = run.is_scan() ? measure_scan(run, catalogue, interrupts, setup)
                                      : measure_run(run, catalogue, admission, interrupts, setup);
  if (journal && run.observations.size() > observed) journal->observe(run.observations);
  if (tuner && ending != Ending::interrupted) {
    run.choice = tuner->choice();
    if (journal) journal->choose(*run.choice);
  }
  if (ending != Ending::interrupted && hosts.names().empty() && has_inspected_gpus(run)) {
    run.observations = inspect_again(run.observations, gather_evidence(survey_gpus(false), std::nullopt));
    if (journal) journal->observe(run.observations);
  }
  if (journal) journal->end(ending);
  run.ending = ending;
  return interrupts.received();
}

void add_launch(const Run& run, Hosts& hosts, const Catalogue& catalogue, Forecast& forecast) {
  const Benchmark& benchmark = find_benchmark(catalogue, run.sweeps[0].declaration->name);
  if (!hosts.names().empty() && (run.is_check() || !benchmark.spans_hosts)) {
    forecast.launch = "on each host, as " + hosts.command_text(1, {relay_errand});
    return;
  }
  const Needs needs = run.sweeps[0].absence ? Needs{} : benchmark.needs(run.point_of(run.results[0]));
  if (needs.processes > 0)
    forecast.launch = hosts.command_text(run.is_scan() ? hosts.names().size() : needs.processes,
                                         ranks_errand_for(needs.interface));
  // Half of the hosts send at a time.
  if (run.is_scan())
    forecast.longest = forecast.shortest =
        (forecast.round /= std::floor(static_cast<double>(run.machines.size()) / 2)) *
        static_cast<double>(run.allowance.trials.value_or(1));
}

// Workers learn it from the environment. Reading the tables here shows a mistake in them before any work.
void adopt_machine_type(const std::optional<std::string>& type) {
  if (type) ::setenv("PITOT_MACHINE", type->c_str(), 1);
  load_known_hardware();
}

bool ran_on_hosts(const Run& run) {
  return run.machines.size() > 1 ||
         std::ranges::any_of(run.command, [](const std::string& word) { return word.starts_with("--host"); });
}

// The verdict has been given, so a report that cannot be written changes nothing.
void leave_report(const Path& file, const Dossier& dossier) {
  try {
    replace_file(file, [&](const Sink& sink) { write_html(dossier, sink); });
    print_note(formatted("Report: {}\n", printable(file.string())));
  } catch (const Failure& failure) {
    print_problem("warning", failure.problem());
  }
}

// Trials of other settings, or of another machine, would be averaged into figures that are true of neither.
void check_same_run(const Run& run, const Options& options) {
  const std::string remedy =
      formatted("Resume it with only `pitot {} --resume {}`, or start a new run.", run.verb, run.id);
  Words words = options.words;
  for (const Words* more : {&options.program, &options.versus})
    words.insert(words.end(), more->begin(), more->end());
  for (const std::string& word : words) {
    if (!contains(run.command, word))
      throw UsageError(formatted("run {} was not started with {}", run.id, in_quotes(word)), remedy);
  }
  if (run.is_import()) throw UsageError(formatted("run {} was imported, so it cannot be resumed", run.id));
  if (!run.is_scan() && !run.sweeps.at(0).host.empty())
    throw UsageError(formatted("each host measured its own part of run {}, so it cannot be resumed", run.id),
                     "Start a new run.");
  if (run.goal.has_value() != (options.verb->perform == perform_tune) ||
      run.is_scan() != (options.verb->perform == perform_scan))
    throw UsageError(formatted("run {} was made by `pitot {}`", run.id, run.verb), remedy);
  if (options.seed && options.seed != run.seed)
    throw UsageError(formatted("run {} has the seed {}", run.id, run.seed), remedy);
  const Fact* clocks = find_named(run.machines.front().environment, "clocks");
  if ((clocks != nullptr ? clocks->value : "") != (options.clocks ? clocks_text(*options.clocks) : "")) {
    throw UsageError(formatted("run {} was measured with {}", run.id,
                               clocks != nullptr ? "--clocks " + clocks->value : "no --clocks"),
                     "Give the same again.");
  }
  if (ran_on_hosts(run)) return;
  const Machine here =
      describe_machine(discover_host(), run.machines.front().gpus.empty() ? Inventory{} : survey_gpus(false));
  if (!std::ranges::equal(here.gpus, run.machines.front().gpus, {}, &GpuRecord::pci, &GpuRecord::pci)) {
    throw UsageError(formatted("run {} had other GPUs than are free now", run.id),
                     "Resume it with the same GPUs, or start a new run.");
  }
  const Machine& there = run.machines.front();
  if (here.host != there.host || here.cpu != there.cpu || here.threads != there.threads) {
    throw UsageError(
        formatted("run {} was measured on {} with {}, and this is {} with {}", run.id, there.host,
                  counted(there.threads, "CPU"), here.host, counted(here.threads, "CPU")),
        "Resume it there, or start a new run.");
  }
}

}  // namespace

Run blank_run(const Options& options) {
  Run run;
  run.verb = options.verb->name;
  run.command = options.command;
  run.seed = options.seed.value_or(std::random_device()());
  return run;
}

std::optional<Journal> open_new_journal(const Options& options, Run& run) {
  try {
    return Journal(create_run(options.store.value_or(default_store()), run));
  } catch (const Failure& failure) {
    const std::string remedy = "Give --store or PITOT_STORE a folder that you can write to.";
    if (options.store) throw UsageError(failure.what(), remedy);
    print_problem("warning", {"", formatted("{}; this run will not be stored", failure.what()), remedy});
    name_run(run);
    return std::nullopt;
  }
}

std::optional<Journal> store_whole(const Options& options, Run& run) {
  std::optional<Journal> journal = open_new_journal(options, run);
  if (!journal) return journal;
  journal->begin(run.allowance);
  for (const Result& result : run.results) {
    if (result.status) journal->add_whole(run, result);
  }
  if (run.choice) journal->choose(*run.choice);
  journal->end(run.ending);
  return journal;
}

Outcome measure(Run& run, std::optional<Journal> journal, Hosts& hosts, const Options& options,
                const Catalogue& catalogue) {
  check_outputs_spare_inputs(options, run);
  if (options.emitter != nullptr) check_emitter_fits(*options.emitter, run);
  Admission admission = admit(run, pending_results(run, judge(run).rulings), catalogue, options.overwrite);
  if (options.dry_run) {
    add_launch(run, hosts, catalogue, admission.forecast);
    print_result([&](const Sink& sink) {
      write_preview(run, admission.forecast, *options.format, style_of(STDOUT_FILENO), sink);
    });
    if (!options.output_files.empty()) print_note("A dry run writes no -o file.\n");
    return admission.refused.size() == run.results.size() ? Outcome::unmeasured : Outcome::passed;
  }
  std::optional<ClockLock> clocks;
  if (options.clocks) clocks.emplace(*options.clocks, run.machines.front().gpus);
  if (!journal && !options.relayed) journal = open_new_journal(options, run);

  std::optional<int> signal;
  try {
    signal = run_trials(run, journal, std::move(admission), hosts, options, catalogue);
  } catch (const UsageError&) {
    throw;
  } catch (const Failure& failure) {
    // What has been measured is still shown, and the judge says that the run stopped early.
    print_problem("error", failure.problem());
  }
  if (const auto problem = clocks ? clocks->release() : std::nullopt) print_problem("warning", *problem);
  const Outcome outcome = conclude(run, journal, options);
  if (signal) throw Signalled{*signal};
  return outcome;
}

Outcome conclude(const Run& run, const std::optional<Journal>& journal, const Options& options) {
  const Judgement judgement = judge(run);
  if (options.relayed) {
    options.relayed(run, judgement);
    return judgement.outcome;
  }
  const bool broke_off = run.ending == Ending::unknown;
  Outcome outcome =
      broke_off && judgement.outcome != Outcome::failed ? Outcome::unmeasured : judgement.outcome;
  try {
    write_outputs(options, dossier_of(run, judgement));
  } catch (const Failure& failure) {
    print_problem("error", failure.problem());
    if (outcome != Outcome::failed) outcome = Outcome::unmeasured;
  }
  if (journal) print_note(formatted("\nStored as {}\n", printable(journal->folder().string())));
  if (journal && (run.is_check() || run.command.at(1) == "remote"))
    leave_report(journal->folder() / "report.html", dossier_of(run, judgement));
  return outcome;
}

Outcome measure_anew(Commission commission, const Options& options, const Catalogue& catalogue) {
  check_output_files(options);
  const bool together =
      options.verb->perform != perform_check && commission.requests.front().benchmark->spans_hosts;
  Hosts hosts(options, options.verb->perform == perform_check ||
                           (together &&
                            !commission.requests.front().values.includes("transport", std::string("local"))));
  if (!hosts.names().empty() && !together) {
    if (commission.goal)
      throw UsageError("only collectives can be tuned across hosts",
                       "Leave out --hosts, and tune on one of them.");
    if (!options.versus.empty())
      throw UsageError("--versus compares two settings on one host, or in a collective",
                       "Leave out --hosts.");
    if (!options.dry_run)
      return measure_each_host(hosts, options,
                               options.budget.value_or(commission.allowance.budget.value_or(default_budget)));
  }
  adopt_machine_type(options.machine);
  Surroundings around{.host = discover_host(),
                      .dry_run = options.dry_run,
                      .survey = [] { return survey_gpus(false); },
                      .surveyed = commission.inventory};
  Roster roster = hosts.names().empty() ? Roster{} : hosts.probe({"mpi"});
  if (together) around.hosts = roster.machines;
  Run run = blank_run(options);
  run.allowance = allowance_from(options, commission.allowance);
  run.goal = commission.goal;
  if (run.goal) {
    run.allowance.budget = run.allowance.budget.value_or(default_budget);
    plan_tuning(std::move(commission.requests.front()), around, run);
  } else {
    plan_sweeps(std::move(commission.requests), around, run);
    if (!options.versus.empty()) pair_sweeps(options.versus, run);
  }
  for (const Problem& warning : around.warnings) print_problem("warning", warning);

  if (commission.inspect || options.expected_gpus || (options.machine && run.is_check())) {
    run.observations = inspect(gather_evidence(around.inventory(), options.expected_gpus));
  }
  if (const auto leftover = leftover_clock_lock()) run.observations.push_back({Verdict::warn, {}, *leftover});
  if (options.clocks) around.inventory();
  run.machines = {describe_machine(around.host, around.surveyed.value_or(Inventory{}))};
  if (!around.hosts.empty()) {
    if (options.clocks)
      throw UsageError("--clocks cannot reach other hosts' GPUs in a collective",
                       "Lock them with nvidia-smi.");
    run.machines = std::move(roster.machines);
    run.observations = std::move(roster.absences);
  }
  if (options.clocks) run.machines.front().environment.push_back({"clocks", clocks_text(*options.clocks)});
  return measure(run, std::nullopt, hosts, options, catalogue);
}

Outcome measure_further(const Options& options, const Catalogue& catalogue) {
  check_output_files(options);
  const Path folder = find_run(options.store.value_or(default_store()), options.resume.value_or("last"));
  Journal journal(folder);
  Run run = load_run(folder);
  check_same_run(run, options);
  const Fact* type = find_named(run.machines.front().environment, "PITOT_MACHINE");
  adopt_machine_type(type != nullptr ? type->value : "");

  // A run that spent its budget lacks nothing, unless it is now given more.
  if (run.complete() && !options.budget && !options.trials && run.ending == Ending::budget &&
      std::ranges::none_of(run.results, [](const Result& result) {
        return result.status == Status::failed && !result.faulty();
      })) {
    const Judgement judgement = judge(run);
    write_outputs(options, dossier_of(run, judgement));
    return judgement.outcome;
  }
  const std::span<const Verb> all_verbs = verbs();
  // The launcher and its variables are part of what is measured, so they are those of the first time.
  const Options first = find_named(all_verbs, run.command.at(1)) != nullptr && run.command[1] != "as"
                            ? parse_arguments(run.command).value()
                            : options;
  Hosts hosts = ran_on_hosts(run) ? Hosts(first, run) : Hosts(first, false);
  // More time for a run that has all of its trials can only mean more trials.
  const std::optional<std::size_t> trials =
      run.complete() && options.budget ? std::nullopt : run.allowance.trials;
  run.allowance = allowance_from(options, run.allowance);
  if (!run.allowance.trials) run.allowance.trials = trials;
  if (run.goal && !run.allowance.budget) run.allowance.budget = default_budget;
  return measure(run, std::move(journal), hosts, options, catalogue);
}

}  // namespace pitot
