// The GPUs of this machine, as their drivers describe them. Plain data: a worker gathers it, since the parent
// never opens a GPU.
#pragma once

#include <string>
#include <vector>

#include "core/problem.hpp"
#include "core/units.hpp"
#include "topology/pcie.hpp"

namespace pitot {

struct NvLink {
  unsigned port = 0;
  bool to_switch = false;
  std::string peer;  // The PCI address of the GPU at the other end.
};

struct Gpu {
  std::string name;  // "cuda:0". Empty if the management library knows it and no back end offers it.
  std::string model;
  std::string pci;
  std::string uuid;
  Bytes memory;
  Bytes cache;
  bool is_cpu = false;

  // The rest is known only where there is a management library.
  PcieMode pcie;                 // The best that it and its slot can both do.
  unsigned pcie_generation = 0;  // The best that it can do in any slot.
  std::vector<NvLink> nvlinks;   // Those that are up.
  unsigned nvlinks_down = 0;
  bool mig = false;
  unsigned processes = 0;
  bool remap_pending = false;
  bool remap_failed = false;
  std::string fabric_trouble;

  bool usable() const { return !name.empty() && !mig && processes == 0; }
  // Its name, or else its address.
  const std::string& label() const { return name.empty() ? pci : name; }
};

struct Driver {
  std::string name;    // "cuda", "hip", "opencl" or "nvml".
  bool built = false;  // pitot's own module for it is there.
  std::string version;
  std::size_t devices = 0;
  Problem problem;  // Why it does not work, if it does not.
};

struct Inventory {
  // Of the first back end that has any: cuda, hip, opencl.
  std::vector<Gpu> gpus;
  std::vector<Driver> drivers;
  Problem failure;  // The survey itself crashed or hung.

  std::vector<Gpu> usable() const {
    std::vector<Gpu> found = gpus;
    std::erase_if(found, [](const Gpu& gpu) { return !gpu.usable(); });
    return found;
  }
};

// The links that are up from one GPU to another: direct ones, or as many as both have into a switch.
unsigned nvlinks_between(const Gpu& from, const Gpu& to);
unsigned links_to_switch(const Gpu& gpu);

}  // namespace pitot
