// What a worker lends to the point that it is measuring.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "topology/host.hpp"

namespace pitot {

class Workbench {
 public:
  // Of this visit alone.
  std::uint64_t seed = 0;
  std::vector<int> files;  // What the point's FileNeed asked for: a test file each, or the one user's file.

  // Found on first use and kept for the worker's life.
  const Host& host() {
    if (!host_) host_ = discover_host();
    return *host_;
  }

 private:
  std::optional<Host> host_;
};

}  // namespace pitot
