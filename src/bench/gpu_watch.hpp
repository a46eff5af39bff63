// Clocks, heat, links and error counters of the GPUs that a trial uses.
#pragma once

#include <vector>

#include "bench/workbench.hpp"
#include "core/trial.hpp"

namespace pitot {

// It does nothing for a device that has no management library.
class GpuWatch {
 public:
  GpuWatch(Workbench& bench, const std::vector<Device*>& devices);

  // To be called while the timed work is under way: an idle GPU lowers its clocks and its link.
  void sample();
  // As of the last sample.
  std::vector<Telemetry> latest() const;
  // Adds the telemetry and what is amiss in it. Only a trial that loads the PCIe link can judge it. Throws a
  // Failure if a GPU had an error that it could not correct.
  void report(Trial& trial, bool loads_link) const;

 private:
  struct Watched {
    const Device* device;
    GpuState before;
    GpuState loaded;
    Words throttling;  // In any sample in which it was overheated or starved.
    bool was_throttled = false;
  };

  Workbench& bench_;
  Monitor* monitor_ = nullptr;
  std::vector<Watched> watched_;
};

}  // namespace pitot
