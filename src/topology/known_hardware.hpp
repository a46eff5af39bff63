// What GPU models and machine types should have. docs/gpus.md gives the format.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"
#include "core/trial.hpp"
#include "core/units.hpp"
#include "topology/pcie.hpp"

namespace pitot {

struct GpuModel {
  Words names;                 // Exactly as the driver gives them.
  unsigned nvlinks = 0;        // Those that its board always wires. A card with optional bridges has none.
  Rate link_rate;              // Of one NVLink, one way.
  std::vector<Reading> peaks;  // FLOP/s of dense products, by precision.
};

// 0 or empty where it says nothing.
struct MachineType {
  std::string name;
  unsigned gpus = 0;
  Words gpu_names;
  PcieMode pcie;
  unsigned rdma_ports = 0;
  unsigned rdma_gigabits = 0;
};

struct KnownHardware {
  std::vector<GpuModel> models;
  std::vector<MachineType> machines;
  std::optional<MachineType> machine;  // The one that PITOT_MACHINE says this is.

  // Later entries take the place of earlier ones. Throws a UsageError that gives `source` and the line.
  void add(std::string_view toml, const std::string& source);
  // Null for an unknown one. An L40S is not an L4.
  const GpuModel* model(const std::string& name) const;
  // What a GPU's link should run at: what it and its slot can do, unless the machine type says otherwise.
  PcieMode expected_link(PcieMode possible) const;
};

// The built-in table, then /etc/pitot/hardware.toml, the user's pitot/hardware.toml, and PITOT_HARDWARE.
KnownHardware load_known_hardware();

}  // namespace pitot
