// The values of `train` that depend on the machine, and those that do not go together.
#pragma once

#include "bench/benchmark.hpp"

namespace pitot {

void settle_train(Draft& draft, Surroundings& around);
Needs train_needs(const Point& point);

}  // namespace pitot
