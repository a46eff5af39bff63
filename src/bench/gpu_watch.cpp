#include "bench/gpu_watch.hpp"

#include <algorithm>

#include "bench/gpu_limits.hpp"
#include "core/format.hpp"

namespace pitot {
namespace {

using Counter = std::optional<std::uint64_t>;

std::uint64_t growth(Counter before, Counter after) {
  return before && after && *after > *before ? *after - *before : 0;
}

std::optional<Problem> link_problem(Workbench& bench, const Device& device, PcieMode loaded) {
  const Gpu& gpu = bench.gpu(device);
  const PcieMode expected = bench.known().expected_link(gpu.pcie);
  const auto problem = [&](const char* kind, const std::string& should, const char* remedy) {
    return Problem{
        kind,
        formatted("its PCIe link ({}) runs at {} under load, and {}", gpu.pci, loaded.text(), should),
        remedy,
        {device.info().name}};
  };
  if (loaded.rate() == Rate{}) return std::nullopt;
  if (loaded.lanes < expected.lanes && loaded.generation >= expected.generation &&
      slot_is_unknown(bench, device)) {
    return problem(
        "slow-slot", "the card can do " + expected.text(),
        "Whether the slot is wired so cannot be seen from here. With a --machine type, pitot can tell.");
  }
  if (loaded.rate() < expected.rate()) {
    return problem(
        kinds::degraded_link, "should run at " + expected.text(),
        "Reseat the GPU and its riser, and check the slot in the firmware. If the slot is wired so, give a "
        "--machine type with its pcie_lanes.");
  }
  if (loaded.generation >= gpu.pcie_generation || bench.known().machine) return std::nullopt;
  return problem("slow-slot", formatted("the card can do gen{}", gpu.pcie_generation),
                 "The slot is of an older generation, or the firmware holds it there.");
}

Telemetry telemetry_of(const std::string& name, const GpuState& loaded, const GpuState& after) {
  Telemetry telemetry{.device = name, .throttling = loaded.throttling};
  const auto add = [&](const char* what, Counter value, double unit = 1) {
    if (value) telemetry.readings.push_back({what, static_cast<double>(*value) * unit});
  };
  add("graphics_clock", loaded.graphics_megahertz, 1e6);
  add("memory_clock", loaded.memory_megahertz, 1e6);
  add("temperature", loaded.celsius);
  add("power", loaded.milliwatts, 1e-3);
  if (loaded.link.lanes > 0) {
    add("pcie_generation", loaded.link.generation);
    add("pcie_lanes", loaded.link.lanes);
  }
  add("ecc_corrected", after.ecc_corrected);
  add("ecc_uncorrected", after.ecc_uncorrected);
  add("pcie_replays", after.pcie_replays);
  return telemetry;
}

}  // namespace

GpuWatch::GpuWatch(Workbench& bench, const std::vector<Device*>& devices) : bench_(bench) {
  for (const Device* device : devices) {
    if (device->info().pci.empty() || std::ranges::count(watched_, device, &Watched::device) > 0) continue;
    const Available<Monitor*> monitor = bench.drivers.monitor();
    if (!monitor) return;
    monitor_ = *monitor;
    if (const auto state = monitor_->sample(device->info().pci)) watched_.push_back({device, *state, *state});
  }
}

void GpuWatch::sample() {
  for (Watched& gpu : watched_) {
    gpu.loaded = monitor_->sample(gpu.device->info().pci).value_or(GpuState{});
    if (!gpu.loaded.overheated_or_starved) continue;
    gpu.was_throttled = true;
    for (const std::string& reason : gpu.loaded.throttling) add_once(gpu.throttling, reason);
  }
}

std::vector<Telemetry> GpuWatch::latest() const {
  std::vector<Telemetry> all;
  all.reserve(watched_.size());
  for (const Watched& gpu : watched_)
    all.push_back(telemetry_of(gpu.device->info().name, gpu.loaded, gpu.loaded));
  return all;
}

void GpuWatch::report(Trial& trial, bool loads_link) const {
  for (const auto& [device, before, loaded, throttling, was_throttled] : watched_) {
    const Words name{device->info().name};
    const GpuState after = monitor_->sample(device->info().pci).value_or(GpuState{});
    const auto caution = [&](const char* kind, const std::string& message, const char* remedy) {
      trial.cautions.push_back({kind, message, remedy, name});
    };
    if (growth(before.ecc_uncorrected, after.ecc_uncorrected) > 0) {
      throw Failure({kinds::wrong_data, "its memory had an error that ECC could not correct",
                     "Reset the GPU, and return it if this recurs.", name});
    }
    trial.telemetry.push_back(telemetry_of(name[0], loaded, after));
    if (was_throttled) {
      caution(kinds::throttled, "it is throttled under load: " + join(throttling),
              "Check its cooling, the inlet temperature and its power supply.");
    }
    if (growth(before.ecc_corrected, after.ecc_corrected) > 0) {
      caution("ecc-errors", "ECC corrected errors in its memory during the trials",
              "Watch `nvidia-smi -q -d ECC,ROW_REMAPPER`.");
    }
    if (growth(before.pcie_replays, after.pcie_replays) > 0) {
      caution("pcie-replays", "its PCIe link had to repeat packets during the trials",
              "Reseat the GPU and its riser.");
    }
    if (loaded.processes > 1)
      caution(kinds::busy, "another program is using it", "Measure again when it is idle.");
    if (const auto problem = loads_link ? link_problem(bench_, *device, loaded.link) : std::nullopt)
      trial.cautions.push_back(*problem);
  }
}

}  // namespace pitot
