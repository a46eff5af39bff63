// Known data in a device's buffers: written, summed and checked by the device itself.
#pragma once

#include <cstdint>
#include <memory>

#include "device/device.hpp"

namespace pitot {

// Word i is `scale` times a hash of i, plus `offset`. With an odd scale no two near words are alike.
struct Pattern {
  std::uint32_t scale = 0;
  std::uint32_t offset = 0;

  static Pattern from_seed(std::uint64_t seed);
};

// A buffer that the host can reach is done by the host, since kernels cannot use all such memory.
// Each call waits for the queue. The device and the queue must outlive this.
class Patterns {
 public:
  Patterns(Device& device, Queue& queue);

  // Returns the sum of the words that it wrote.
  std::uint32_t fill(Buffer& buffer, Pattern pattern);
  // Leaves out a last part of less than a word.
  std::uint32_t count_wrong(Buffer& buffer, Pattern pattern);

  // For other kernels to add to. `take_sum` returns what has been added, and clears it.
  Buffer& tally() { return *tally_; }
  std::uint32_t take_sum();

 private:
  std::uint32_t run(Kernel kernel, Buffer& buffer, Pattern pattern);
  void clear();

  Queue& queue_;
  std::unique_ptr<Buffer> tally_;
  std::unique_ptr<Buffer> mirror_;
};

}  // namespace pitot
