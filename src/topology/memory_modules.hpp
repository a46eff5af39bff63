// The most that the machine's memory modules can carry.
#pragma once

#include <optional>
#include <string>

#include "core/units.hpp"
#include "system/files.hpp"

namespace pitot {

struct MemoryModules {
  // Every module's data width times its transfer rate. The firmware does not say which modules share a
  // channel, so with two to a channel this is twice what can be reached.
  Rate peak;
  std::string description;  // "16 modules at 4800 MT/s"
};

// From the firmware's tables as udev keeps them, which needs no root. Nothing if any module's figures are
// missing. `root` stands for /.
std::optional<MemoryModules> read_memory_modules(const Path& root = "/");

}  // namespace pitot
