// Asking the GPU drivers what they have, from a worker, since they may crash or hang.
#pragma once

#include "system/line_channel.hpp"
#include "topology/inventory.hpp"

namespace pitot {

inline constexpr const char* survey_errand = "survey";

// Without persistence mode a driver takes seconds to wake each GPU.
inline constexpr Seconds driver_patience = 40s;

// If the worker fails, the inventory says so and is otherwise empty.
Inventory survey_gpus(bool every_driver);

// The worker's side.
void answer_survey(LineChannel& parent);

}  // namespace pitot
