#include "device/drivers.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "device/host_device.hpp"
#include "system/library.hpp"
#include "system/modules.hpp"

namespace pitot {
namespace {

constexpr std::array families{"cuda", "hip", "opencl"};

template <typename Offer>
Driver driver_of(const std::string& name, const Available<Offer*>& offer) {
  Driver driver{.name = name, .built = path_exists(module_path(name))};
  if (offer) driver.version = (*offer)->version();
  if (!offer) driver.problem = offer.problem();
  return driver;
}

}  // namespace

Available<Backend*> Drivers::backend(const std::string& family) {
  if (!backends_.contains(family))
    backends_.emplace(family, load_module<Backend>(family, "pitot_make_backend"));
  return borrowed(backends_.at(family));
}

Available<Monitor*> Drivers::monitor() {
  if (!monitor_) monitor_.emplace(load_module<Monitor>("nvml", "pitot_make_monitor"));
  return borrowed(*monitor_);
}

Available<Device*> Drivers::device(const std::string& name) {
  if (devices_.contains(name)) return devices_.at(name).get();
  const Words parts = split(name, ':');
  if (parts.front() == "host") return (devices_[name] = make_host_device({.name = name})).get();
  const Available<Backend*> family = backend(parts.front());
  if (!family) return family.problem();
  const std::size_t count = (*family)->devices().size();
  const std::size_t index = whole_number(parts.back()).value_or(count);
  if (index >= count) {
    return Problem{kinds::absent,
                   formatted("there is no {}: {} offers {}", name, parts.front(), counted(count, "device")),
                   "`pitot topo` shows the GPUs. A job may see only some of them."};
  }
  return devices_.emplace(name, (*family)->open(index)).first->second.get();
}

Inventory Drivers::survey(bool every_driver) {
  Inventory inventory;
  std::vector<DeviceInfo> offered;
  for (const char* family : families) {
    if (!offered.empty() && !every_driver) break;
    const Available<Backend*> offer = backend(family);
    inventory.drivers.push_back(driver_of(family, offer));
    if (offer) inventory.drivers.back().devices = (*offer)->devices().size();
    if (offer && offered.empty()) offered = (*offer)->devices();
  }
  const Available<Monitor*> manager = monitor();
  Words unoffered = manager ? (*manager)->addresses() : Words{};
  inventory.drivers.push_back(driver_of("nvml", manager));
  inventory.drivers.back().devices = unoffered.size();

  for (const DeviceInfo& info : offered) {
    Gpu gpu = (manager ? (*manager)->describe(info.pci) : std::nullopt)
                  .value_or(Gpu{.model = info.model, .pci = info.pci});
    gpu.name = info.name;
    gpu.memory = info.memory;
    gpu.cache = info.cache;
    gpu.is_cpu = info.is_cpu;
    std::erase(unoffered, info.pci);
    inventory.gpus.push_back(std::move(gpu));
  }
  for (const std::string& pci : unoffered) {
    if (auto gpu = (*manager)->describe(pci)) inventory.gpus.push_back(std::move(*gpu));
  }
  return inventory;
}

}  // namespace pitot
