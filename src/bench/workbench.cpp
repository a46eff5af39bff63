#include "bench/workbench.hpp"

#include "core/format.hpp"
#include "system/environment.hpp"
#include "system/modules.hpp"
#include "topology/machine.hpp"
#include "topology/pci_bus.hpp"

namespace pitot {

const Host& Workbench::host() {
  if (!host_) host_ = discover_host();
  return *host_;
}

const KnownHardware& Workbench::known() {
  if (!known_) known_ = load_known_hardware();
  return *known_;
}

Device& Workbench::device(const std::string& name) {
  const Available<Device*> found = drivers.device(name);
  const Fact* surveyed = find_named(gpus, name);
  if (surveyed != nullptr && (!found || (*found)->info().pci != surveyed->value)) {
    // Which GPU is to blame cannot be told here: when one goes, those after it take new numbers.
    throw Failure(kinds::error,
                  "the GPUs have changed since the run began: " +
                      (found ? name + " is now another one" : found.problem().message),
                  "See whether nvidia-smi shows them all, and look in dmesg.");
  }
  if (!found) throw Failure(found.problem());
  return **found;
}

DirectStorage& Workbench::direct_storage() {
  if (!direct_storage_)
    direct_storage_ = load_module<DirectStorage>("cufile", "pitot_make_direct_storage").or_throw();
  return *direct_storage_;
}

const Gpu& Workbench::gpu(const Device& device) {
  const DeviceInfo& info = device.info();
  const auto [entry, is_new] = gpus_.try_emplace(info.name, Gpu{.model = info.model, .pci = info.pci});
  Gpu& gpu = entry->second;
  if (!is_new || info.pci.empty()) return gpu;
  const Available<Monitor*> monitor = drivers.monitor();
  gpu = (monitor ? (*monitor)->describe(info.pci) : std::nullopt).value_or(gpu);
  const Path folder = read_pci_device(system_root(), info.pci).folder;
  // NVML gives the card's width whatever the slot's is.
  if (const auto link = folder.empty() || links_are_hidden() ? std::nullopt : read_pcie_link(folder)) {
    gpu.pcie = gpu.pcie.lanes > 0 ? common_mode(gpu.pcie, link->designed()) : link->designed();
  }
  return gpu;
}

}  // namespace pitot
