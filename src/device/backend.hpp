// What a module offers. Each exports one function, which throws a Failure if its driver does not work.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/trial.hpp"
#include "device/device.hpp"
#include "topology/inventory.hpp"

namespace pitot {

// It must outlive its devices.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string version() const = 0;
  // Opens none of them.
  virtual const std::vector<DeviceInfo>& devices() const = 0;
  virtual std::unique_ptr<Device> open(std::size_t index) = 0;
};

// Nothing, or 0 for the link, where a GPU does not report it.
struct GpuState {
  std::optional<unsigned> graphics_megahertz;
  std::optional<unsigned> memory_megahertz;
  std::optional<unsigned> celsius;
  std::optional<unsigned> milliwatts;
  std::optional<std::uint64_t> ecc_corrected;
  std::optional<std::uint64_t> ecc_uncorrected;
  std::optional<std::uint64_t> pcie_replays;
  PcieMode link;
  unsigned processes = 0;
  std::vector<std::string> throttling;
  bool overheated_or_starved = false;  // As against merely reaching its power cap.
};

struct ClockSetting {
  unsigned memory = 0;  // In MHz.
  unsigned graphics = 0;
};

// A management library. GPUs go by PCI address, since it numbers them in an order of its own.
class Monitor {
 public:
  virtual ~Monitor() = default;
  virtual std::string version() const = 0;
  // Of those that answer.
  virtual std::vector<std::string> addresses() const = 0;
  // Nothing for a GPU that it does not know.
  virtual std::optional<Gpu> describe(const std::string& pci) const = 0;
  virtual std::optional<GpuState> sample(const std::string& pci) const = 0;
  // Both throw a Failure if the GPU refuses.
  virtual void lock_clocks(const std::string& pci, ClockSetting clocks) = 0;
  virtual void unlock_clocks(const std::string& pci) = 0;
};

}  // namespace pitot

extern "C" {
[[gnu::visibility("default")]] void pitot_make_backend(std::unique_ptr<pitot::Backend>& backend);
[[gnu::visibility("default")]] void pitot_make_monitor(std::unique_ptr<pitot::Monitor>& monitor);
}
