// PCIe links.
#pragma once

#include <optional>
#include <string>

#include "core/units.hpp"
#include "system/files.hpp"

namespace pitot {

struct PcieMode {
  unsigned generation = 0;
  unsigned lanes = 0;

  // One way, after the line code and before packet headers, which take a further 10 to 20%.
  Rate rate() const;
  std::string text() const;  // "gen4 x16"
  bool operator==(const PcieMode&) const = default;
};

// The best mode that two ends have in common.
PcieMode common_mode(PcieMode a, PcieMode b);

struct PcieLink {
  PcieMode now;
  PcieMode device;  // The most that the card can do.
  PcieMode slot;    // The most that the port above it can do.

  PcieMode designed() const { return common_mode(device, slot); }
  bool degraded() const { return now.rate() < designed().rate(); }
};

// The link above the PCI function whose sysfs folder this is; nothing if sysfs does not tell.
std::optional<PcieLink> read_pcie_link(const Path& function);

}  // namespace pitot
