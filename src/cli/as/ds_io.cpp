// DeepSpeed's ds_io. Each of its loops is a trial.
#include "cli/as/deepspeed.hpp"
#include "cli/as/flags.hpp"
#include "cli/as/tools.hpp"
#include "cli/measuring.hpp"
#include "cli/terminal.hpp"
#include "core/format.hpp"
#include "core/grammar.hpp"
#include "core/quantity.hpp"
#include "runner/survey.hpp"

namespace pitot {
namespace {

constexpr ToolFlag known_flags[] = {
    {"folder"},
    {"folder_to_device_mapping", ToolFlag::several},
    {"io_size"},
    {"read", ToolFlag::nothing},
    {"multi_process", ToolFlag::one, "1"},
    {"block_size", ToolFlag::one, "1M"},
    {"queue_depth", ToolFlag::one, "32"},
    {"single_submit", ToolFlag::nothing},
    {"sequential_requests", ToolFlag::nothing},
    {"io_parallel", ToolFlag::one, "1"},
    {"gpu", ToolFlag::nothing},
    {"use_gds", ToolFlag::nothing},
    {"loops", ToolFlag::one, "3"},
    {"warmup_loops", ToolFlag::one, "1"},
    {"include_warmup_time", ToolFlag::nothing},
    {"validate", ToolFlag::nothing},
    {"handle", ToolFlag::nothing},
    {"engine", ToolFlag::one, "aio_handle"},
};

Count loops_of(const ToolFlags& flags, const char* name, Count least) {
  return std::get<Count>(
      parse_items(count(formatted("--{}", name), least, 100'000, ""), {flags[name]}).front());
}

void write_output(const Dossier& dossier, const Sink& sink) {
  const Report& report = dossier.first();
  const ToolFlags flags("ds_io", known_flags, flags_of(report.run));
  if (report.judgement.outcome == Outcome::passed) {
    sink(ds_io_lines(report.run, report.run.results.front(),
                     flags.has("include_warmup_time") ? 0 : loops_of(flags, "warmup_loops", 0)));
  }
  print_findings(report.judgement);
}

constexpr Format output{"ds_io", "", write_output};

}  // namespace

void set_from_flag(Request& request, const std::string& parameter, const std::string& flag,
                   const Words& values) {
  Parameter spelt = request.benchmark->declaration.parameter(parameter);
  spelt.name = "--" + flag;
  request.values.set(parameter, parse_items(spelt, values));
}

Request deepspeed_request(const Catalogue& catalogue, const Words& folders, const std::string& size,
                          const Words& gpus, bool gds, const Inventory& inventory) {
  if (gds && gpus.empty()) throw UsageError("GDS needs --gpu", "Add it.");
  Request request{.benchmark = &find_benchmark(catalogue, "io")};
  request.values.set("dir", {join(folders, ":")});
  request.values.set("engine", {"aio"});
  request.values.set("time", {Seconds{}});
  request.values.set("target", {gpus.empty() ? "host" : (gds ? "gds" : "device")});
  set_from_flag(request, "size", "io_size", {size});
  if (gpus.empty()) return request;
  if (inventory.gpus.empty() || inventory.gpus.front().is_cpu)
    throw Failure(kinds::absent, "--gpu: no GPU was found", "`pitot doctor` says why.");
  Words devices;
  for (const std::string& number : gpus)
    devices.push_back(split(inventory.gpus.front().name, ':').front() + ":" + number);
  set_from_flag(request, "device", "gpu", {join(devices, "+")});
  return request;
}

std::string ds_io_lines(const Run& run, const Result& result, std::size_t skipped) {
  const Point point = run.point_of(result);
  const double bytes =
      (point.get<Bytes>("size") * point.get<Count>("procs") * std::max<std::size_t>(result.parts.size(), 1))
          .as_double();
  const std::span<const double> rates = std::span(result.samples[0]).subspan(skipped);
  double seconds = 0;
  for (const double rate : rates) seconds += bytes / rate;
  std::string text;
  for (const char* scope : {"Task", "E2E"}) {
    text += formatted("{0} {1} Latency = {2} sec\n{0} {1} Speed = {3} GB/sec\n", scope,
                      point.word("op") == "read" ? "Read" : "Write", seconds,
                      bytes * static_cast<double>(rates.size()) / seconds / deepspeed_gigabyte);
  }
  return text;
}

Outcome as_ds_io(Options options, const Catalogue& catalogue) {
  const ToolFlags flags("ds_io", known_flags, options.words);
  if (flags.has("help")) return print_usage(flags.usage());
  if (flags.has("folder") == flags.has("folder_to_device_mapping"))
    throw UsageError("one of --folder and --folder_to_device_mapping is required, and not both");
  parse_items(choice("--engine", {"aio_handle", "aio_basic"}, ""), {flags["engine"]});

  Words folders;
  Words gpus;
  if (flags.has("folder")) {
    folders = {flags["folder"]};
    for (Count process = 0; process < loops_of(flags, "multi_process", 1); ++process)
      gpus.push_back(std::to_string(process));
  }
  for (const std::string& pair : flags.has("folder") ? Words{} : flags.all("folder_to_device_mapping")) {
    const std::size_t colon = pair.rfind(':');
    if (colon == std::string::npos || !whole_number(pair.substr(colon + 1)))
      throw UsageError(formatted("{} is not of the form FOLDER:GPU", in_quotes(pair)),
                       "Write it like /mnt/nvme0:0.");
    folders.push_back(pair.substr(0, colon));
    gpus.push_back(pair.substr(colon + 1));
  }
  Commission commission{
      .allowance = {.trials = loops_of(flags, "warmup_loops", 0) + loops_of(flags, "loops", 1)}};
  if (flags.has("gpu")) commission.inventory = survey_gpus(false);
  Request request = deepspeed_request(catalogue, folders, flags["io_size"], flags.has("gpu") ? gpus : Words{},
                                      flags.has("use_gds"), commission.inventory.value_or(Inventory{}));
  request.values.set("op", {flags.has("read") ? "read" : "write"});
  // DeepSpeed does not flush, and its users compare figures with those that they have.
  request.values.set("flush", {false});
  request.values.set("submit", {flags.has("single_submit") ? "single" : "batch"});
  request.values.set("refill", {flags.has("sequential_requests") ? "drain" : "overlap"});
  set_from_flag(request, "block", "block_size", {flags["block_size"]});
  set_from_flag(request, "depth", "queue_depth", {flags["queue_depth"]});
  set_from_flag(request, "threads", "io_parallel",
                {flags["engine"] == "aio_basic" ? "1" : flags["io_parallel"]});
  if (flags.has("folder")) set_from_flag(request, "procs", "multi_process", {flags["multi_process"]});
  if (combinations(request.values.axes(request.benchmark->declaration)) > 1)
    throw UsageError("ds_io takes one value for each flag", "For a sweep, use `pitot run io`.");
  commission.requests = {std::move(request)};
  options.format = &output;
  return measure_anew(std::move(commission), options, catalogue);
}

}  // namespace pitot
