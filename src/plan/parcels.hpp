// Shares cut into whole pieces, and the pieces given their ways.
#pragma once

#include "plan/flow.hpp"

namespace pitot {

// Pieces of one share that travel together.
struct Parcel {
  Way way;
  Count chunks = 0;
  double amount = 0;
};

struct Packing {
  Count chunks = 1;
  std::vector<Parcel> parcels;
  double load = 0;  // Of the busiest channel.

  std::size_t copies() const;
};

// Into this many pieces, as near to the split as keeps the channels' loads low.
Packing packed(const Split& split, Count chunks, const Network& network);
// Into the fewest with which no load is above `most_load`, if there are such up to `most`.
std::optional<Packing> packed_within(const Split& split, double most_load, Count most,
                                     const Network& network);

// With each relayed parcel that is larger than `amount` in two, which lets its halves overlap.
Packing halved(Packing packing, double amount);
// With every piece a parcel of its own, the ways taking turns.
Packing in_single_pieces(Packing packing);

}  // namespace pitot
