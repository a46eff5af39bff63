// What a metric must meet, as plain data. Any of the four rules may be set, and all that are must hold.
#pragma once

#include <optional>
#include <string>

namespace pitot {

struct Limit {
  std::string metric;
  std::optional<double> minimum;
  std::optional<double> maximum;
  // The least share of the hardware's own ceiling.
  std::optional<double> share;
  // How much worse than the median of its peers a result may be, as a share. Peers are the points that differ
  // only in the parameter `across`.
  std::optional<double> peers;
  std::string across;
  // A miss is a warning and not a failure.
  bool advisory = false;
  std::string remedy;
};

}  // namespace pitot
