// The verbs, and what the command line gives them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "bench/catalogue.hpp"
#include "core/judgement.hpp"
#include "report/emit.hpp"
#include "report/formats.hpp"
#include "system/clock.hpp"

namespace pitot {

struct Verb;

// Of `pitot plan`.
struct PlanOptions {
  std::optional<std::string> topology;
  std::optional<std::string> gpus;
  std::optional<std::string> measured;
  std::optional<std::string> table;
  std::optional<std::string> method;
  std::optional<std::size_t> root;
  std::optional<Bytes> size;
  std::optional<Rate> link_rate;
  std::optional<Seconds> copy_cost;
  bool pcie = false;
  bool sync = false;
};

// Of `pitot serve` and `pitot remote`.
struct RemoteOptions {
  std::optional<std::string> keys;
  std::optional<std::string> place;
  std::optional<std::string> profile;
  std::optional<std::string> commands;
  std::optional<std::string> data;
  std::optional<Seconds> round_to;
  std::optional<unsigned> batch;
  std::optional<unsigned> sender_cpu;
  bool reverse = false;
  bool oblivious = false;
  bool insecure = false;
};

struct Options {
  const Verb* verb = nullptr;
  Instant start;
  Words command;  // As it was typed.
  Words words;    // What follows the verb and is no option.
  Words program;  // What follows the --, for a verb that takes a program.
  Words versus;
  PlanOptions plan;
  RemoteOptions remote;

  const Format* format = nullptr;
  Words output_files;
  std::optional<Path> store;

  std::optional<Seconds> budget;
  std::optional<std::size_t> trials;
  std::optional<std::uint64_t> seed;
  std::optional<Seconds> timeout;
  std::optional<std::string> resume;
  std::optional<ClockSetting> clocks;
  std::optional<unsigned> expected_gpus;
  std::optional<std::string> machine;
  std::optional<bool> switched;
  std::optional<std::pair<std::string, Better>> objective;
  std::vector<std::pair<std::string, Better>> constraints;  // METRIC=VALUE, and on which side of it to stay.
  const Emitter* emitter = nullptr;
  std::optional<std::string> hosts;
  std::optional<std::string> hostfile;
  std::optional<std::string> launcher;
  Facts variables;
  std::string interface;
  std::optional<bool> quick;
  // Set where this is one host's part of another pitot's run. It takes the run, which is neither stored nor
  // printed here.
  std::function<void(const Run&, const Judgement&)> relayed;
  bool dry_run = false;
  bool overwrite = false;
};

// Groups of options. Every verb has --format.
enum OptionGroup : std::uint32_t {
  store_options = 1,
  file_options = 2,
  measuring_options = 4,
  check_options = 8,
  topo_options = 16,
  tune_options = 32,
  emit_options = 64,
  scan_options = 128,
  versus_options = 256,
  // It has no option, but takes a program after --.
  program_words = 512,
  plan_options = 1024,
  serve_options = 2048,
  remote_run_options = 4096,
  ladder_options = 8192,
  audit_options = 16384
};

struct Verb {
  const char* name;
  const char* words;  // How its words are shown in help.
  std::size_t most_words;
  const char* summary;
  const char* examples;
  unsigned groups;
  Outcome (*perform)(const Options&, const Catalogue&);
};

std::span<const Verb> verbs();

// Nothing if help or the version was asked for, and has been printed.
std::optional<Options> parse_arguments(const Words& arguments);

// Thrown once a verb has tidied up after a signal, so that the program can die of it.
struct Signalled {
  int signal;
};

Outcome perform_check(const Options& options, const Catalogue& catalogue);
Outcome perform_run(const Options& options, const Catalogue& catalogue);
Outcome perform_tune(const Options& options, const Catalogue& catalogue);
Outcome perform_scan(const Options& options, const Catalogue& catalogue);
Outcome perform_topo(const Options& options, const Catalogue& catalogue);
Outcome perform_plan(const Options& options, const Catalogue& catalogue);
Outcome perform_serve(const Options& options, const Catalogue& catalogue);
Outcome perform_remote_keys(const Options& options, const Catalogue& catalogue);
Outcome perform_remote_run(const Options& options, const Catalogue& catalogue);
Outcome perform_remote_ladder(const Options& options, const Catalogue& catalogue);
Outcome perform_remote_audit(const Options& options, const Catalogue& catalogue);
Outcome perform_as(const Options& options, const Catalogue& catalogue);
Outcome perform_list(const Options& options, const Catalogue& catalogue);
Outcome perform_runs(const Options& options, const Catalogue& catalogue);
Outcome perform_report(const Options& options, const Catalogue& catalogue);
Outcome perform_compare(const Options& options, const Catalogue& catalogue);
Outcome perform_import(const Options& options, const Catalogue& catalogue);
Outcome perform_doctor(const Options& options, const Catalogue& catalogue);

}  // namespace pitot
