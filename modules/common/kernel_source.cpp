#include "common/kernel_source.hpp"

#include <string_view>
#include <utility>

namespace pitot {

std::string kernel_source(bool with_routines) {
  constexpr std::pair<std::string_view, std::string_view> files[] = {
#include "kernel_source.inc"
  };
  std::string source;
  for (const auto& [name, text] : files) {
    if (with_routines || name == "dialect_gpu" || name == "memory") source += text;
  }
  return source;
}

}  // namespace pitot
