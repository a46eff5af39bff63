#include "plan/parcels.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace pitot {
namespace {

class Loads {
 public:
  explicit Loads(const Network& network) : network_(network), loads_(network.channels.size()) {}

  void add(const Way& way, double amount) {
    for (const Edge& edge : way) network_.add_load(edge.from, edge.to, amount, loads_);
  }

  // The greatest on the way, were `amount` added.
  double with(const Way& way, double amount) {
    add(way, amount);
    double most = 0;
    for (const Edge& edge : way) {
      for (const std::size_t channel : network_.routes[edge.from][edge.to])
        most = std::max(most, loads_[channel]);
    }
    add(way, -amount);
    return most;
  }

  double most() const { return loads_.empty() ? 0 : std::ranges::max(loads_); }

 private:
  const Network& network_;
  std::vector<double> loads_;
};

// Each way gets its whole pieces, and those left over go where they load least. Returns each way's in turn.
std::vector<Count> counts_for(const Split& split, Count chunks, Loads& loads) {
  std::vector<Count> counts;
  for (const Demand& demand : split) {
    const double piece = demand.amount / static_cast<double>(chunks);
    const std::size_t first = counts.size();
    Count left = chunks;
    for (const auto& [way, fraction] : demand.ways) {
      counts.push_back(std::min(left, static_cast<Count>(fraction * static_cast<double>(chunks) + 1e-3)));
      left -= counts.back();
      if (demand.ways.size() > 1)
        loads.add(way, piece * static_cast<double>(counts.back()) - demand.amount * fraction);
    }
    for (; left > 0; --left) {
      std::size_t best = 0;
      for (std::size_t i = 1; i < demand.ways.size(); ++i) {
        if (loads.with(demand.ways[i].first, piece) < loads.with(demand.ways[best].first, piece)) best = i;
      }
      ++counts[first + best];
      if (demand.ways.size() > 1) loads.add(demand.ways[best].first, piece);
    }
  }
  return counts;
}

Loads exact_loads(const Split& split, const Network& network) {
  Loads loads(network);
  for (const Demand& demand : split) {
    for (const auto& [way, fraction] : demand.ways) loads.add(way, demand.amount * fraction);
  }
  return loads;
}

}  // namespace

std::size_t Packing::copies() const {
  return std::transform_reduce(parcels.begin(), parcels.end(), std::size_t{0}, std::plus<>(),
                               [](const Parcel& parcel) { return parcel.way.size(); });
}

Packing packed(const Split& split, Count chunks, const Network& network) {
  Loads loads = exact_loads(split, network);
  const std::vector<Count> counts = counts_for(split, chunks, loads);
  Packing packing{.chunks = chunks, .load = loads.most()};
  auto count = counts.begin();
  for (const Demand& demand : split) {
    for (const auto& [way, fraction] : demand.ways) {
      if (*count > 0)
        packing.parcels.push_back(
            {way, *count, demand.amount * static_cast<double>(*count) / static_cast<double>(chunks)});
      ++count;
    }
  }
  return packing;
}

std::optional<Packing> packed_within(const Split& split, double most_load, Count most,
                                     const Network& network) {
  const Loads exact = exact_loads(split, network);
  for (Count chunks = 1; chunks <= most; chunks += 1 + chunks / 64) {
    Loads loads = exact;
    counts_for(split, chunks, loads);
    if (loads.most() <= most_load) return packed(split, chunks, network);
  }
  return std::nullopt;
}

Packing halved(Packing packing, double amount) {
  const auto is_large = [&](const Parcel& parcel) { return parcel.way.size() > 1 && parcel.amount > amount; };
  const bool needs_finer = std::ranges::any_of(packing.parcels, [&](const Parcel& parcel) {
    return is_large(parcel) && parcel.chunks < 8 && parcel.chunks % 2 == 1;
  });
  std::vector<Parcel> parcels;
  for (Parcel& parcel : packing.parcels) {
    parcel.chunks *= needs_finer ? 2 : 1;
    if (is_large(parcel)) {
      const Count half = parcel.chunks / 2;
      parcels.push_back(
          {parcel.way, half, parcel.amount * static_cast<double>(half) / static_cast<double>(parcel.chunks)});
      parcel.chunks -= half;
      parcel.amount -= parcels.back().amount;
    }
    parcels.push_back(std::move(parcel));
  }
  return {packing.chunks * (needs_finer ? 2 : 1), std::move(parcels), packing.load};
}

Packing in_single_pieces(Packing packing) {
  std::multimap<double, Parcel> in_turn;
  for (const Parcel& parcel : packing.parcels) {
    const auto pieces = static_cast<double>(parcel.chunks);
    for (Count piece = 0; piece < parcel.chunks; ++piece)
      in_turn.insert({(static_cast<double>(piece) + 0.25) / pieces, {parcel.way, 1, parcel.amount / pieces}});
  }
  packing.parcels.clear();
  for (auto& [turn, parcel] : in_turn) packing.parcels.push_back(std::move(parcel));
  return packing;
}

}  // namespace pitot
