#include "topology/pcie.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace pitot {
namespace {

struct Generation {
  double gigatransfers;
  double payload_share;
};
constexpr std::array<Generation, 6> generations{{
    {2.5, 8.0 / 10},
    {5, 8.0 / 10},
    {8, 128.0 / 130},
    {16, 128.0 / 130},
    {32, 128.0 / 130},
    {64, 242.0 / 256},
}};

// `which` is "current" or "max". A speed reads "16.0 GT/s PCIe", "8 GT/s" or "Unknown".
std::optional<PcieMode> read_mode(const Path& function, const std::string& which) {
  const auto speed = real_number(split(read_attribute(function / (which + "_link_speed")), ' ').front());
  const auto lanes = read_number(function / (which + "_link_width")).value_or(0);
  for (unsigned i = 0; i < generations.size(); ++i) {
    if (speed == generations[i].gigatransfers && lanes >= 1 && lanes <= 32) {
      return PcieMode{i + 1, static_cast<unsigned>(lanes)};
    }
  }
  return std::nullopt;
}

}  // namespace

Rate PcieMode::rate() const {
  if (generation < 1 || generation > generations.size()) return {};
  const Generation& figures = generations[generation - 1];
  return {figures.gigatransfers * 1e9 * figures.payload_share * lanes / 8};
}

std::string PcieMode::text() const { return formatted("gen{} x{}", generation, lanes); }

PcieMode common_mode(PcieMode a, PcieMode b) {
  return {std::min(a.generation, b.generation), std::min(a.lanes, b.lanes)};
}

std::optional<PcieLink> read_pcie_link(const Path& function) {
  const auto now = read_mode(function, "current");
  const auto device = read_mode(function, "max");
  if (!now || !device) return std::nullopt;
  return PcieLink{*now, *device, read_mode(resolved(function).parent_path(), "max").value_or(*device)};
}

}  // namespace pitot
