// Where the io benchmark works, and on how much, when the user does not say.
#pragma once

#include "bench/draft.hpp"

namespace pitot {

void settle_io(Draft& draft, Surroundings& around);

// Keeps a search to the targets that this machine has.
void widen_io(Draft& draft, Surroundings& around);

}  // namespace pitot
