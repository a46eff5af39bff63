// One thread's part of an I/O job: its buffers, its engine, and the loop that is timed.
#pragma once

#include <memory>
#include <vector>

#include "storage/job.hpp"
#include "storage/test_data.hpp"
#include "system/clock.hpp"
#include "system/fd.hpp"
#include "system/mapping.hpp"

namespace pitot {

// Buffers for reading come first, one for each request in flight. Those for writing follow; where blocks are
// small each request has several to take in turn, so that a compressing file system meets no repeats nearby.
struct BufferPlan {
  BufferPlan(const IoJob& job, Bytes slice);

  Bytes total() const { return stride * (readers + depth * turns); }

  std::size_t depth;
  Bytes stride;
  std::size_t readers;
  std::size_t turns;
};

struct LaneTotals {
  Bytes bytes;
  std::uint64_t requests = 0;
  Instant start;
  Instant drained;              // The last request has completed.
  Instant end;                  // What was written is durable.
  Clock::duration in_flight{};  // Summed over requests; see Lane::submit.
  Histogram latency;
};

class Lane {
 public:
  enum class Purpose { warm_up, measure };

  struct Visited {
    std::vector<Extent> written;  // All of it.
    Writer writer = 0;
    std::vector<Extent> read_sample;
  };

  // `job` must outlive it.
  Lane(const IoJob& job, int fd, Extent slice, std::uint64_t seed);

  // Keeps requests going for `time`, waits for the last of them, and flushes if it wrote.
  void run(Seconds time, Purpose purpose, LaneTotals& totals);

  // Checks what the latest reads left in the buffers.
  void check_last_reads() const;
  // Gives up the engine, whose share of the kernel's limits the read-back needs.
  Visited finish();

  bool buffers_registered() const { return engine_->buffers_registered(); }

 private:
  struct Slot {
    IoRequest request;
    std::uint32_t wanted = 0;  // A direct read of a file's end asks for more than this.
    Extent last_read;
    std::size_t turn = 0;
    Instant submitted;
  };

  void queue_next(Instant now);
  Instant submit(Instant now, std::size_t batch, LaneTotals& totals);
  void complete(std::size_t count, Instant now, LaneTotals& totals);
  std::byte* buffer(std::size_t index) const { return buffers_.data() + index * plan_.stride.count; }

  const IoJob& job_;

  Fd file_;
  Schedule schedule_;
  BufferPlan plan_;
  Writer writer_;
  Mapping buffers_;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> idle_;
  std::vector<IoCompletion> completions_;
  std::uint64_t place_ = 0;   // In the schedule.
  std::uint64_t issued_ = 0;  // Since the lane was made.
  std::unique_ptr<IoEngine> engine_;
};

}  // namespace pitot
