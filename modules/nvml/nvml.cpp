// The state of NVIDIA GPUs. A function that this driver lacks, and a figure that this GPU lacks, are both
// just absent.
#pragma GCC diagnostic ignored \
    "-Wdeprecated-declarations"  // The older calls are the ones that every driver has.
#include <nvml.h>

#include <array>
#include <map>
#include <tuple>

#include "core/format.hpp"
#include "device/backend.hpp"
#include "device/vendor_library.hpp"
#include "topology/pci_bus.hpp"

#define NVML_TRY(function, ...)                                                         \
  [&] {                                                                                 \
    static auto* const imported = PITOT_FIND(library_, function);                       \
    return imported != nullptr ? imported(__VA_ARGS__) : NVML_ERROR_FUNCTION_NOT_FOUND; \
  }()
// The value of `Type` that a function puts in its last argument, if it succeeds.
#define NVML_GET(Type, function, ...)                                                                 \
  [&] {                                                                                               \
    Type got{};                                                                                       \
    return NVML_TRY(function, __VA_ARGS__, &got) == NVML_SUCCESS ? std::optional(got) : std::nullopt; \
  }()

namespace pitot {
namespace {

using Text = std::array<char, 96>;
using Wide = unsigned long long;

struct Reason {
  Wide bit;
  const char* name;
  bool grave;
};
constexpr Reason throttle_reasons[] = {
    {nvmlClocksThrottleReasonSwPowerCap, "power cap", false},
    {nvmlClocksThrottleReasonHwSlowdown, "hardware slowdown", true},
    {nvmlClocksThrottleReasonSwThermalSlowdown, "thermal slowdown", true},
    {nvmlClocksThrottleReasonHwThermalSlowdown, "hardware thermal slowdown", true},
    {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power brake", true},
};

class NvmlMonitor final : public Monitor {
 public:
  explicit NvmlMonitor(Library library) : library_(std::move(library)) {
    check(PITOT_NEED(library_, nvmlInit)(), "NVML does not start", "See whether nvidia-smi works.");
    unsigned count = 0;
    NVML_TRY(nvmlDeviceGetCount, &count);
    for (unsigned index = 0; index < count; ++index) {
      const auto device = NVML_GET(nvmlDevice_t, nvmlDeviceGetHandleByIndex, index);
      const auto pci = device ? NVML_GET(nvmlPciInfo_t, nvmlDeviceGetPciInfo, *device) : std::nullopt;
      if (pci) devices_[plain_pci_address(pci->busId)] = *device;
    }
  }

  std::string version() const override {
    Text text{};
    NVML_TRY(nvmlSystemGetDriverVersion, text.data(), static_cast<unsigned>(text.size()));
    return text.data();
  }

  Words addresses() const override {
    Words all;
    for (const auto& [pci, device] : devices_) all.push_back(pci);
    return all;
  }

  std::optional<Gpu> describe(const std::string& pci) const override {
    if (!devices_.contains(pci)) return std::nullopt;
    nvmlDevice_t device = devices_.at(pci);
    Text model{};
    Text uuid{};
    NVML_TRY(nvmlDeviceGetName, device, model.data(), static_cast<unsigned>(model.size()));
    NVML_TRY(nvmlDeviceGetUUID, device, uuid.data(), static_cast<unsigned>(uuid.size()));
    Gpu gpu{.model = model.data(),
            .pci = pci,
            .uuid = uuid.data(),
            .pcie = {NVML_GET(unsigned, nvmlDeviceGetMaxPcieLinkGeneration, device).value_or(0),
                     NVML_GET(unsigned, nvmlDeviceGetMaxPcieLinkWidth, device).value_or(0)},
            .pcie_generation = NVML_GET(unsigned, nvmlDeviceGetGpuMaxPcieLinkGeneration, device).value_or(0),
            .processes = processes_on(device),
            .fabric_trouble = fabric_trouble(device)};
    unsigned mig = NVML_DEVICE_MIG_DISABLE;
    std::ignore = NVML_GET(unsigned, nvmlDeviceGetMigMode, device, &mig);
    gpu.mig = mig == NVML_DEVICE_MIG_ENABLE;
    // Remapped for correctable errors, for others, and whether any is pending.
    std::array<unsigned, 3> rows{};
    gpu.remap_failed =
        NVML_GET(unsigned, nvmlDeviceGetRemappedRows, device, rows.data(), &rows[1], &rows[2]).value_or(0) !=
        0;
    gpu.remap_pending = rows[2] != 0 || NVML_GET(nvmlEnableState_t, nvmlDeviceGetRetiredPagesPendingStatus,
                                                 device) == NVML_FEATURE_ENABLED;
    add_nvlinks(device, gpu);
    return gpu;
  }

  std::optional<GpuState> sample(const std::string& pci) const override {
    if (!devices_.contains(pci)) return std::nullopt;
    nvmlDevice_t device = devices_.at(pci);
    GpuState state;
    state.link = {NVML_GET(unsigned, nvmlDeviceGetCurrPcieLinkGeneration, device).value_or(0),
                  NVML_GET(unsigned, nvmlDeviceGetCurrPcieLinkWidth, device).value_or(0)};
    state.graphics_megahertz = NVML_GET(unsigned, nvmlDeviceGetClockInfo, device, NVML_CLOCK_GRAPHICS);
    state.memory_megahertz = NVML_GET(unsigned, nvmlDeviceGetClockInfo, device, NVML_CLOCK_MEM);
    auto reasons = NVML_GET(Wide, nvmlDeviceGetCurrentClocksEventReasons, device);
    if (!reasons) reasons = NVML_GET(Wide, nvmlDeviceGetCurrentClocksThrottleReasons, device);
    for (const Reason& reason : throttle_reasons) {
      if ((reasons.value_or(0) & reason.bit) == 0) continue;
      state.throttling.emplace_back(reason.name);
      state.overheated_or_starved = state.overheated_or_starved || reason.grave;
    }
    state.celsius = NVML_GET(unsigned, nvmlDeviceGetTemperature, device, NVML_TEMPERATURE_GPU);
    state.milliwatts = NVML_GET(unsigned, nvmlDeviceGetPowerUsage, device);
    state.ecc_corrected = NVML_GET(Wide, nvmlDeviceGetTotalEccErrors, device,
                                   NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC);
    state.ecc_uncorrected = NVML_GET(Wide, nvmlDeviceGetTotalEccErrors, device,
                                     NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC);
    state.pcie_replays = NVML_GET(unsigned, nvmlDeviceGetPcieReplayCounter, device);
    state.processes = processes_on(device);
    return state;
  }

  // Before Ampere the memory clock cannot be locked. The caller reads it back, and so finds whether it is
  // right anyway.
  void lock_clocks(const std::string& pci, ClockSetting clocks) override {
    const char* remedy = "It needs root, and clocks that `nvidia-smi -q -d SUPPORTED_CLOCKS` lists.";
    if (!devices_.contains(pci)) throw Failure(kinds::error, "it is no NVIDIA GPU", "Leave out --clocks.");
    check(NVML_TRY(nvmlDeviceSetGpuLockedClocks, devices_.at(pci), clocks.graphics, clocks.graphics),
          "it refuses that graphics clock", remedy);
    check_if_supported(
        NVML_TRY(nvmlDeviceSetMemoryLockedClocks, devices_.at(pci), clocks.memory, clocks.memory),
        "it refuses that memory clock", remedy);
  }

  void unlock_clocks(const std::string& pci) override {
    const nvmlReturn_t memory = NVML_TRY(nvmlDeviceResetMemoryLockedClocks, devices_.at(pci));
    check_if_supported(NVML_TRY(nvmlDeviceResetGpuLockedClocks, devices_.at(pci)),
                       "its graphics clock stays locked", "Run nvidia-smi -rgc as root.");
    check_if_supported(memory, "its memory clock stays locked", "Run nvidia-smi -rmc as root.");
  }

 private:
  void check(nvmlReturn_t result, const char* message, const char* remedy) const {
    if (result == NVML_SUCCESS) return;
    throw Failure(kinds::error, formatted("{} ({})", message, PITOT_NEED(library_, nvmlErrorString)(result)),
                  remedy);
  }

  void check_if_supported(nvmlReturn_t result, const char* message, const char* remedy) const {
    if (result != NVML_ERROR_NOT_SUPPORTED && result != NVML_ERROR_FUNCTION_NOT_FOUND)
      check(result, message, remedy);
  }

  // With no room for the list, the call says how long it is.
  unsigned processes_on(nvmlDevice_t device) const {
    unsigned count = 0;
    return NVML_TRY(nvmlDeviceGetComputeRunningProcesses, device, &count, nullptr) ==
                   NVML_ERROR_INSUFFICIENT_SIZE
               ? count
               : 0;
  }

  std::string fabric_trouble(nvmlDevice_t device) const {
    const auto fabric = NVML_GET(nvmlGpuFabricInfo_t, nvmlDeviceGetGpuFabricInfo, device);
    if (!fabric || fabric->state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED) return "";
    if (fabric->state != NVML_GPU_FABRIC_STATE_COMPLETED) return "has not registered it";
    return fabric->status == NVML_SUCCESS ? "" : "failed to register it";
  }

  void add_nvlinks(nvmlDevice_t device, Gpu& gpu) const {
    for (unsigned port = 0; port < NVML_NVLINK_MAX_LINKS; ++port) {
      const auto state = NVML_GET(nvmlEnableState_t, nvmlDeviceGetNvLinkState, device, port);
      if (state == NVML_FEATURE_DISABLED) ++gpu.nvlinks_down;
      if (state != NVML_FEATURE_ENABLED) continue;
      const auto peer = NVML_GET(nvmlPciInfo_t, nvmlDeviceGetNvLinkRemotePciInfo, device, port);
      const auto kind =
          NVML_GET(nvmlIntNvLinkDeviceType_t, nvmlDeviceGetNvLinkRemoteDeviceType, device, port);
      gpu.nvlinks.push_back(
          {port, kind == NVML_NVLINK_DEVICE_TYPE_SWITCH, peer ? plain_pci_address(peer->busId) : ""});
    }
  }

  Library library_;
  std::map<std::string, nvmlDevice_t> devices_;
};

}  // namespace
}  // namespace pitot

void pitot_make_monitor(std::unique_ptr<pitot::Monitor>& monitor) {
  using namespace pitot;
  Library library = open_vendor_library("NVML", {"libnvidia-ml.so.1"}, "It comes with NVIDIA's driver.");
  monitor = std::make_unique<NvmlMonitor>(std::move(library));
}
