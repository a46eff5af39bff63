#include "topology/inventory.hpp"

#include <algorithm>

namespace pitot {

unsigned links_to_switch(const Gpu& gpu) {
  return static_cast<unsigned>(std::ranges::count_if(gpu.nvlinks, &NvLink::to_switch));
}

unsigned nvlinks_between(const Gpu& from, const Gpu& to) {
  if (from.pci == to.pci) return 0;
  const auto direct = static_cast<unsigned>(std::ranges::count(from.nvlinks, to.pci, &NvLink::peer));
  return direct + std::min(links_to_switch(from), links_to_switch(to));
}

}  // namespace pitot
