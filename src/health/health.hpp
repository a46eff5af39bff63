// What an operator looks at before measuring anything: are all GPUs there and well, are their links up, and
// what do the kernel's log and settings say. Nothing here changes anything.
#pragma once

#include <optional>
#include <vector>

#include "core/judgement.hpp"
#include "topology/inventory.hpp"
#include "topology/known_hardware.hpp"
#include "topology/pci_bus.hpp"

namespace pitot {

struct Evidence {
  Path root = "/";
  Inventory inventory;
  std::vector<PciDevice> bus;
  KnownHardware known;
  std::optional<unsigned> expected_gpus;
  bool is_virtual = false;
  bool confined = false;     // In a job or a container, which may have been given only some of the GPUs.
  bool gpus_chosen = false;  // A variable such as CUDA_VISIBLE_DEVICES is set.

  // Real GPUs, whether or not this process may use them.
  std::vector<Gpu> gpus() const;
  // The GPU's name if it has one here, and else its address.
  std::string label(const std::string& pci) const;
};

Evidence gather_evidence(Inventory inventory, std::optional<unsigned> expected_gpus);

using Findings = std::vector<Finding>;

// All of those below. Each that finds nothing amiss in something that it did look at adds a pass.
Findings inspect(const Evidence& evidence);

// Load brings out faults. This is `before` with the failures that have come since, and without the passes
// that no longer hold.
Findings inspect_again(const Findings& before, const Evidence& evidence);

Findings inspect_gpu_presence(const Evidence& evidence);
Findings inspect_gpu_state(const Evidence& evidence);
Findings inspect_nvlinks(const Evidence& evidence);
Findings inspect_kernel_log(const Evidence& evidence);
Findings inspect_peer_settings(const Evidence& evidence);
Findings inspect_rdma_ports(const Evidence& evidence);

// `findings`, or if there are none, a pass that says `all_well`.
Findings or_pass(Findings findings, const std::string& kind, const std::string& all_well);

}  // namespace pitot
