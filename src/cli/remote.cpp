// pitot serve, and pitot remote keys, run, ladder and audit.
#include "cli/remote.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <random>

#include "cli/measuring.hpp"
#include "cli/terminal.hpp"
#include "core/format.hpp"
#include "core/quantity.hpp"
#include "remote/audit/audit.hpp"
#include "remote/ladder.hpp"
#include "remote/server.hpp"
#include "report/audit.hpp"
#include "report/listing.hpp"
#include "system/environment.hpp"
#include "system/program.hpp"

namespace pitot {
namespace {

Terms terms_from(const Options& options) {
  const RemoteOptions& given = options.remote;
  const RateProfile* profile = find_named(rate_profiles, given.profile.value_or(rate_profiles[0].name));
  if (profile == nullptr)
    throw UsageError("there is no profile " + in_quotes(*given.profile),
                     suggest(*given.profile, names_of(rate_profiles)));
  Terms terms{.framed = given.oblivious,
              .clocked = given.oblivious,
              .commands = profile->commands,
              .data = profile->data};
  if (given.commands) terms.commands = Cadence::parse(*given.commands);
  if (given.data) terms.data = Cadence::parse(*given.data);
  terms.batch = given.batch.value_or(terms.batch);
  if (given.round_to) terms.round_milliseconds = static_cast<std::uint64_t>(*given.round_to / 1ms);
  terms.check();
  return terms;
}

const Words& program_from(const Options& options) {
  if (options.program.empty())
    throw UsageError(formatted("{} needs a program", options.verb->name),
                     "Give it after --, as in -- clinfo.");
  return options.program;
}

std::string traffic_text(const Traffic& traffic) {
  const TunnelTally& tally = traffic.tally;
  return formatted("{} ticks, of which {} were late here and {} at the server; {} of {} was padding",
                   tally.ticks, tally.late_ticks, tally.peer_late_ticks, percent_text(traffic.padding()),
                   rough_size({tally.frame_bytes}));
}

Draft ladder_values(const Options& options) {
  const RemoteOptions& given = options.remote;
  const Terms terms = terms_from(options);
  Draft values;
  values.set("program", {shell_line(program_from(options))});
  values.set("commands", {terms.commands.text()});
  values.set("data", {terms.data.text()});
  values.set("batch", {Count{terms.batch}});
  values.set("insecure", {given.insecure});
  values.set("reverse", {given.reverse});
  if (given.sender_cpu) values.set("sender_cpu", {Count{*given.sender_cpu}});
  if (given.place) values.set("server", {Endpoint::parse(*given.place).text()});
  if (given.place || given.keys) values.set("keys", {keys_folder(given.keys).string()});
  return values;
}

// A driver keeps what it has compiled, so without this the first trials would time the compiler.
void warm_up(const Benchmark& benchmark, Draft values) {
  for (const Parameter& parameter : benchmark.declaration.parameters) {
    if (parameter.fallback) values.set_default(parameter.name, *parameter.fallback);
  }
  Surroundings around;
  benchmark.settle(values, around);
  print_note("Running it once remotely and once here, to warm the drivers' caches\n");
  Workbench bench;
  values.set("bar", {"batched", "local"});
  const auto axes = std::make_shared<Axes>(values.axes(benchmark.declaration));
  benchmark.measure({axes, 0}, bench);
  try {
    benchmark.measure({axes, 1}, bench);
  } catch (const Failure&) {
    return;  // This machine need have no device. Its bar will say so.
  }
}

}  // namespace

Path keys_folder(const std::optional<std::string>& given) {
  std::string folder = given.value_or(environment_variable("PITOT_KEYS"));
  if (folder.empty())
    throw UsageError("no keys are given",
                     "Make them with `pitot remote keys DIR`, and give --keys DIR or PITOT_KEYS.");
  return folder;
}

Outcome outcome_of_status(int status) {
  if (WIFSIGNALED(status)) throw Signalled{WTERMSIG(status)};
  return static_cast<Outcome>(WEXITSTATUS(status));
}

Outcome run_remotely(const ServerAccess& destination, const Words& program) {
  Broker broker(destination);
  const int status = run_in_foreground(broker.wrap(program));
  const Traffic traffic = broker.finish();
  if (destination.terms.clocked) print_note(formatted("pitot: oblivious for {}\n", traffic_text(traffic)));
  if (destination.terms.clocked && !traffic.was_shielded && traffic.trouble.empty())
    print_problem("warning", Audit{.traffic = traffic}.verdict());
  if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGINT) require_remote_run(traffic, program[0], status);
  if (!traffic.trouble.empty())
    print_problem("error", {kinds::lost, "the remote device was lost: " + traffic.trouble});
  return outcome_of_status(status);
}

Outcome perform_remote_keys(const Options& options, const Catalogue& /*catalogue*/) {
  if (options.words.empty() || options.words[0].empty())
    throw UsageError("remote keys needs a folder", "Try `pitot remote keys keys`.");
  save_keys(make_keys(), options.words[0]);
  print_note(
      formatted("Made keys in {}. The GPU's host needs server.key and both .crt files, and a "
                "client\nclient.key and both. Whoever has client.key can run any code on that host.\n",
                printable(options.words[0])));
  return Outcome::passed;
}

Outcome perform_serve(const Options& options, const Catalogue& /*catalogue*/) {
  const RemoteOptions& given = options.remote;
  const ServerSetup setup{load_credentials(keys_folder(given.keys), End::server),
                          given.place ? Endpoint::parse(*given.place) : Endpoint{}, given.reverse,
                          given.insecure, given.sender_cpu};
  const auto ready = [&](const Endpoint& place) {
    print_result([&](const Sink& sink) {
      if (options.format->write == write_text)
        sink(formatted("{} {}\n", setup.dials ? "Dialling" : "Listening at", place.text()));
      if (options.format->write != write_text)
        write_record({{"host", place.host}, {"port", Count{place.port}}}, *options.format, sink);
    });
  };
  throw Signalled{
      serve_clients(setup, ready, [](std::string_view line) { print_note(printable(line) + "\n"); })};
}

Outcome perform_remote_run(const Options& options, const Catalogue& /*catalogue*/) {
  const RemoteOptions& given = options.remote;
  if (!given.oblivious &&
      (given.profile || given.commands || given.data || given.round_to || given.sender_cpu))
    throw UsageError("rates, --round-to and --sender-cpu are for --oblivious",
                     "Add that, or leave them out.");
  const Words& program = program_from(options);
  Terms terms = terms_from(options);
  if (options.timeout) terms.patience_milliseconds = static_cast<std::uint64_t>(*options.timeout / 1ms);
  return run_remotely(
      {load_credentials(keys_folder(given.keys), End::client),
       given.place ? Endpoint::parse(*given.place) : Endpoint{}, given.reverse, terms, given.sender_cpu},
      program);
}

Outcome perform_remote_ladder(const Options& options, const Catalogue& catalogue) {
  Request request{.benchmark = &find_benchmark(catalogue, "remote"), .values = ladder_values(options)};
  if (!options.dry_run) warm_up(*request.benchmark, request.values);
  const Words& bars = request.benchmark->declaration.parameter("bar").choices;
  request.values.set("bar", {bars.begin(), bars.end()});
  // It is stored, and resumed, as the run that it is.
  Options own = options;
  const std::span<const Verb> all = verbs();
  own.verb = find_named(all, "run");
  own.start = Clock::now();
  return measure_anew({{std::move(request)}, {.budget = default_budget, .elastic = true}}, own, catalogue);
}

Outcome perform_remote_audit(const Options& options, const Catalogue& /*catalogue*/) {
  const std::size_t trials = options.trials.value_or(200);
  if (trials < 10 || trials > 50'000) throw UsageError("--trials must be from 10 to 50000");
  const Audit audit =
      run_audit(terms_from(options), options.remote.sender_cpu, trials,
                options.seed.value_or(std::random_device()()), [](const std::string& mode, Seconds time) {
                  print_note(formatted("[about {}] {}\n", rough_duration(time), mode));
                });
  const Problem verdict = audit.verdict();
  print_result([&](const Sink& sink) {
    write_audit({{{"plain TLS", audit.plain_tls.value, audit.plain_tls.low, audit.plain_tls.high},
                  {"oblivious", audit.oblivious.value, audit.oblivious.low, audit.oblivious.high}},
                 trials,
                 chance_limit(trials),
                 traffic_text(audit.traffic),
                 verdict},
                *options.format, sink);
  });
  return verdict.kind == "pass" ? Outcome::passed
                                : (verdict.kind == "fail" ? Outcome::failed : Outcome::inconclusive);
}

}  // namespace pitot
