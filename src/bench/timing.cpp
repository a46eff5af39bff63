#include "bench/timing.hpp"

#include <algorithm>

namespace pitot {

Seconds time_on(Queue& queue, const std::function<void()>& enqueue) {
  const std::unique_ptr<Event> start = queue.record();
  enqueue();
  const std::unique_ptr<Event> stop = queue.record();
  queue.finish();
  return stop->since(*start);
}

std::uint64_t warm_up_for(Seconds time, const std::function<Seconds(std::uint64_t)>& timed) {
  // A long trial needs no longer a warm-up than a short one.
  const Seconds enough = std::clamp<Seconds>(time / 10, 1ns, 200ms);
  for (std::uint64_t repeats = 1;; repeats *= 4) {
    const Seconds took = timed(repeats);
    if (took >= enough)
      return static_cast<std::uint64_t>(std::max(1.0, time / took * static_cast<double>(repeats)));
  }
}

}  // namespace pitot
