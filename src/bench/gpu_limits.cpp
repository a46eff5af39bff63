#include "bench/gpu_limits.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "system/environment.hpp"
#include "topology/machine.hpp"
#include "topology/pci_bus.hpp"

namespace pitot {
namespace {

// In a virtual machine, or a sandbox that has no sysfs.
bool slot_is_hidden(const Device& device) {
  const Path folder = read_pci_device(system_root(), device.info().pci).folder;
  return links_are_hidden() || folder.empty() || !read_pcie_link(folder);
}

bool is_large(const Device& device, Bytes size) {
  return size >= std::min(32_MiB, device.info().memory / 64);
}

}  // namespace

std::optional<Ceiling> memory_ceiling(const Device& device, Bytes size) {
  const DeviceInfo& info = device.info();
  if (info.memory_peak == Rate{} || !is_large(device, size) || size < info.cache * 4) return std::nullopt;
  return Ceiling{"bandwidth", info.memory_peak.per_second, "its memory's clock and bus width"};
}

std::optional<Ceiling> pcie_ceiling(Workbench& bench, const Device& device, Bytes size) {
  if (device.info().is_cpu || !is_large(device, size)) return std::nullopt;
  PcieMode mode = bench.known().expected_link(bench.gpu(device).pcie);
  if (mode.rate() == Rate{}) return std::nullopt;
  if (slot_is_hidden(device))
    return Ceiling{"bandwidth", mode.rate().per_second, "PCIe " + mode.text(), !bench.known().machine};
  // A switch has two ports on the way, of which the first leads up.
  const std::vector<Path> bridges = bridges_above(read_pci_device(system_root(), device.info().pci));
  for (std::size_t i = 1; i < bridges.size(); i += 2) {
    const auto uplink = read_pcie_link(bridges[i]);
    if (uplink && uplink->designed().rate() < mode.rate()) mode = uplink->designed();
  }
  return Ceiling{"bandwidth", mode.rate().per_second, "PCIe " + mode.text()};
}

std::optional<Ceiling> peer_ceiling(Workbench& bench, const Device& from, const Device& to, Bytes size) {
  const unsigned links = nvlinks_between(bench.gpu(from), bench.gpu(to));
  const GpuModel* model = bench.known().model(bench.gpu(from).model);
  if (links == 0) {
    // Many root complexes carry peer traffic at a fraction of their links' rate.
    const auto near = pcie_ceiling(bench, from, size);
    const auto far = pcie_ceiling(bench, to, size);
    if (!near || !far) return std::nullopt;
    const Ceiling& lower = near->value < far->value ? *near : *far;
    return Ceiling{lower.metric, lower.value, lower.source, true};
  }
  if (model == nullptr || model->link_rate == Rate{} || !is_large(from, size)) return std::nullopt;
  return Ceiling{"bandwidth", model->link_rate.per_second * links, counted(links, "NVLink")};
}

bool slot_is_unknown(Workbench& bench, const Device& device) {
  const GpuModel* model = bench.known().model(bench.gpu(device).model);
  return slot_is_hidden(device) && !bench.known().machine && (model == nullptr || model->nvlinks == 0);
}

}  // namespace pitot
