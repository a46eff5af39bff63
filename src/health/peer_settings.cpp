// ACS and IOMMU settings that send copies between PCIe devices the long way, through the CPU.
#include <array>
#include <cstring>
#include <fstream>

#include "core/format.hpp"
#include "health/health.hpp"

namespace pitot {
namespace {

// Nothing if the extended configuration space cannot be read, which takes root.
std::optional<bool> redirects_peers(const Path& bridge) {
  constexpr std::uint32_t acs_capability = 0x000d;
  constexpr std::uint32_t request_or_completion_redirect = 0x000c;
  std::array<char, 4096> space{};
  if (!std::ifstream(bridge / "config", std::ios::binary).read(space.data(), space.size()))
    return std::nullopt;
  const auto word = [&](std::size_t at) {
    std::uint32_t value = 0;
    std::memcpy(&value, &space.at(at), sizeof value);
    return value;
  };
  // Capabilities are a list from 0x100, and the count of steps ends one that loops.
  for (std::size_t at = 0x100, steps = 0; at >= 0x100 && at + 8 <= space.size() && steps < 512;
       at = word(at) >> 20 & 0xffc, ++steps) {
    if ((word(at) & 0xffff) == acs_capability)
      return (word(at + 4) >> 16 & request_or_completion_redirect) != 0;
  }
  return false;
}

}  // namespace

// A virtual machine needs both settings, and cannot see its host's.
Findings inspect_peer_settings(const Evidence& evidence) {
  if (evidence.is_virtual || evidence.gpus().size() < 2) return {};
  Findings findings;
  bool read_acs = false;
  for (const PciDevice& device : evidence.bus) {
    if (!device.is_gpu()) continue;
    const Words name{evidence.label(device.address)};
    const std::vector<Path> bridges = bridges_above(device);
    bool redirected = false;
    // Traffic that reaches the root port has gone the long way in any case.
    for (std::size_t i = 1; i < bridges.size(); ++i) {
      const std::optional<bool> setting = redirects_peers(bridges[i]);
      read_acs = read_acs || setting.has_value();
      redirected = redirected || setting == true;
    }
    if (redirected) {
      findings.push_back(
          {Verdict::warn,
           name,
           {"acs", "ACS on its PCIe switch sends copies to other GPUs and NICs through the CPU",
            "Unless GPUs are passed to virtual machines here, turn ACS off in the firmware."}});
    }
    if (read_attribute(device.folder / "iommu_group/type").starts_with("DMA")) {
      findings.push_back(
          {Verdict::warn,
           name,
           {"iommu",
            "the IOMMU translates its addresses, which can slow or break copies between PCIe devices",
            "Boot with iommu=pt."}});
    }
  }
  return read_acs ? or_pass(findings, "acs", "no ACS redirection") : findings;
}

}  // namespace pitot
