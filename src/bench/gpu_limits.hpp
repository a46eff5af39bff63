// The most that a GPU's memory and links can carry.
#pragma once

#include <optional>

#include "bench/workbench.hpp"
#include "core/trial.hpp"

namespace pitot {

// Each is of the metric `bandwidth`, for transfers of `size`. There is none where the hardware is not known,
// or where the size is so small that start-up costs or the cache decide the figure.
std::optional<Ceiling> memory_ceiling(const Device& device, Bytes size);
std::optional<Ceiling> pcie_ceiling(Workbench& bench, const Device& device, Bytes size);
std::optional<Ceiling> peer_ceiling(Workbench& bench, const Device& from, const Device& to, Bytes size);

// Whether the GPU's slot may be narrower by design than anything here says: a card in a virtual machine. A
// board that wires NVLinks always has its full width.
bool slot_is_unknown(Workbench& bench, const Device& device);

}  // namespace pitot
