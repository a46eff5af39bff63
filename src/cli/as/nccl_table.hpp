// The text that nccl-tests prints, which scripts parse by its columns and its footer.
#pragma once

#include <array>

#include "core/grid.hpp"
#include "core/trial.hpp"

namespace pitot {

class NcclTable {
 public:
  static std::string heading();

  // `trials` are out of place and then in place.
  std::string row(const Point& point, const std::array<Trial, 2>& trials);

  std::string footer(bool verified) const;

 private:
  double sum_of_busbw_ = 0;
  std::size_t cells_ = 0;
  std::size_t failed_ = 0;
};

}  // namespace pitot
