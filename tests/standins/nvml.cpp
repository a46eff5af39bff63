// libnvidia-ml over the simulator. It numbers the GPUs backwards, so that nothing can match them by number,
// and keeps locked clocks in files under PITOT_SYSROOT, so that they outlast a process as real ones do.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <nvml.h>

#include <cstdio>
#include <fstream>
#include <utility>

#include "core/format.hpp"
#include "standins/simulator.hpp"
#include "system/environment.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's
// names.
using namespace pitot;
using namespace pitot::standin;

namespace {

Simulator& machine() { return Simulator::instance(); }
const GpuDescription& gpu_of(nvmlDevice_t device) { return *reinterpret_cast<const GpuDescription*>(device); }
bool is_loaded(nvmlDevice_t device) {
  return machine().is_loaded(static_cast<int>(&gpu_of(device) - machine().machine().gpus.data()));
}
bool is_ampere_or_later() { return machine().machine().architecture >= 80; }

template <typename T, typename Value>
nvmlReturn_t give(T* place, Value value) {
  *place = static_cast<T>(value);
  return NVML_SUCCESS;
}

// For the figures that some GPUs do not have.
template <typename T, typename Value>
nvmlReturn_t report(nvmlDevice_t device, T* place, Value value) {
  return gpu_of(device).has("reports-nothing") ? NVML_ERROR_NOT_SUPPORTED : give(place, value);
}

nvmlReturn_t give_text(char* place, unsigned room, const std::string& text) {
  return static_cast<unsigned>(std::snprintf(place, room, "%s", text.c_str())) < room
             ? NVML_SUCCESS
             : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t give_address(nvmlPciInfo_t* pci, const std::string& address) {
  return give_text(pci->busId, sizeof pci->busId, "0000" + address);
}

Path clock_file(nvmlDevice_t device, nvmlClockType_t type) {
  return Path(system_root()) / "clocks" /
         formatted("{}-{}", gpu_of(device).pci, type == NVML_CLOCK_MEM ? "memory" : "graphics");
}

nvmlReturn_t lock(nvmlDevice_t device, nvmlClockType_t type, unsigned least, unsigned most) {
  if (type == NVML_CLOCK_MEM && !is_ampere_or_later()) return NVML_ERROR_NOT_SUPPORTED;
  if (gpu_of(device).has("refuses-clocks")) return NVML_ERROR_NO_PERMISSION;
  if (least > most) return NVML_ERROR_INVALID_ARGUMENT;
  // Like the real one, it takes a clock that is too high and runs at its highest.
  std::ofstream(clock_file(device, type)) << std::min(most, 3000U);
  return NVML_SUCCESS;
}

nvmlReturn_t unlock(nvmlDevice_t device, nvmlClockType_t type) {
  if (type == NVML_CLOCK_MEM && !is_ampere_or_later()) return NVML_ERROR_NOT_SUPPORTED;
  std::remove(clock_file(device, type).c_str());
  return NVML_SUCCESS;
}

const Port* port_of(nvmlDevice_t device, unsigned link) {
  return link < gpu_of(device).ports.size() ? &gpu_of(device).ports[link] : nullptr;
}

}  // namespace

nvmlReturn_t nvmlInit() {
  return machine().gpu(0).has("no-nvml") ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}
const char* nvmlErrorString(nvmlReturn_t result) {
  return result == NVML_ERROR_NO_PERMISSION ? "Insufficient Permissions" : "Error";
}
nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned room) {
  return give_text(version, room, "STAND-IN (simulated figures)");
}
nvmlReturn_t nvmlDeviceGetCount(unsigned* count) { return give(count, machine().machine().gpus.size()); }

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) {
  const auto& gpus = machine().machine().gpus;
  if (index >= gpus.size()) return NVML_ERROR_INVALID_ARGUMENT;
  const GpuDescription& gpu = gpus[gpus.size() - 1 - index];
  return gpu.has("lost") ? NVML_ERROR_GPU_IS_LOST
                         : give(device, reinterpret_cast<nvmlDevice_t>(const_cast<GpuDescription*>(&gpu)));
}

nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  return give_address(pci, gpu_of(device).pci);
}
nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t /*device*/, char* name, unsigned room) {
  return give_text(name, room, machine().machine().model);
}
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned room) {
  return give_text(uuid, room, "GPU-" + gpu_of(device).pci);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t device, unsigned* generation) {
  return report(device, generation, gpu_of(device).slot.generation);
}
nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t device, unsigned* lanes) {
  return report(device, lanes, 16);
}
nvmlReturn_t nvmlDeviceGetGpuMaxPcieLinkGeneration(nvmlDevice_t device, unsigned* generation) {
  return report(device, generation,
                gpu_of(device).slot.generation + (gpu_of(device).has("old-slot") ? 1 : 0));
}
nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned* lanes) {
  return report(device, lanes, gpu_of(device).link.lanes);
}
nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned* generation) {
  return report(device, generation, is_loaded(device) ? gpu_of(device).link.generation : 1);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* clock) {
  const int free_running =
      type == NVML_CLOCK_MEM ? machine().machine().memory_kilohertz / 1000 : (is_loaded(device) ? 1500 : 345);
  return report(device, clock, read_number(clock_file(device, type)).value_or(free_running));
}

// By its old name only, as in drivers before 535.
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long* reasons) {
  if (!is_loaded(device)) return report(device, reasons, nvmlClocksThrottleReasonGpuIdle);
  return report(device, reasons,
                gpu_of(device).has("hot") ? nvmlClocksThrottleReasonSwThermalSlowdown
                                          : nvmlClocksThrottleReasonSwPowerCap);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t /*sensor*/,
                                      unsigned* celsius) {
  return report(device, celsius, gpu_of(device).has("hot") ? 91 : 55);
}
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
  return report(device, milliwatts, 300'000);
}

// Counters that have a fault grow each time that they are read.
nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned* count) {
  static unsigned replays = 0;
  return report(device, count, gpu_of(device).has("replays") ? ++replays : 7);
}
nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t /*counter*/, unsigned long long* count) {
  static unsigned errors = 0;
  return report(device, count,
                gpu_of(device).has("ecc") && type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? ++errors : 0);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned* count,
                                                  nvmlProcessInfo_t* /*list*/) {
  const unsigned room = std::exchange(*count, gpu_of(device).has("busy") ? 1 : 0);
  return room < *count ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* now, unsigned* pending) {
  return is_ampere_or_later() ? give(now, *pending = gpu_of(device).has("mig") ? 1 : 0)
                              : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned* corrected, unsigned* uncorrected,
                                       unsigned* pending, unsigned* failed) {
  *corrected = *failed = 0;
  return is_ampere_or_later()
             ? give(pending,
                    *uncorrected = gpu_of(device).has("remap") ||
                                           (gpu_of(device).has("remap-under-load") && has_been_loaded())
                                       ? 1
                                       : 0)
             : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t* fabric) {
  *fabric = {};
  if (machine().machine().architecture < 90) return NVML_SUCCESS;
  return give(&fabric->state, gpu_of(device).has("fabric") ? NVML_GPU_FABRIC_STATE_NOT_STARTED
                                                           : NVML_GPU_FABRIC_STATE_COMPLETED);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t* state) {
  if (port_of(device, link) == nullptr)
    return gpu_of(device).ports.empty() ? NVML_ERROR_NOT_SUPPORTED : NVML_ERROR_INVALID_ARGUMENT;
  return give(state, port_of(device, link)->up ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED);
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo(nvmlDevice_t device, unsigned link, nvmlPciInfo_t* pci) {
  const Port* port = port_of(device, link);
  return port == nullptr || !port->up || port->peer == into_switch
             ? NVML_ERROR_NOT_SUPPORTED
             : give_address(pci, machine().gpu(port->peer).pci);
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link,
                                                 nvmlIntNvLinkDeviceType_t* type) {
  if (port_of(device, link) == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  return give(type, port_of(device, link)->peer == into_switch ? NVML_NVLINK_DEVICE_TYPE_SWITCH
                                                               : NVML_NVLINK_DEVICE_TYPE_GPU);
}

nvmlReturn_t nvmlDeviceSetGpuLockedClocks(nvmlDevice_t device, unsigned least, unsigned most) {
  return lock(device, NVML_CLOCK_GRAPHICS, least, most);
}
nvmlReturn_t nvmlDeviceSetMemoryLockedClocks(nvmlDevice_t device, unsigned least, unsigned most) {
  return lock(device, NVML_CLOCK_MEM, least, most);
}
nvmlReturn_t nvmlDeviceResetGpuLockedClocks(nvmlDevice_t device) {
  return unlock(device, NVML_CLOCK_GRAPHICS);
}
nvmlReturn_t nvmlDeviceResetMemoryLockedClocks(nvmlDevice_t device) { return unlock(device, NVML_CLOCK_MEM); }
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
