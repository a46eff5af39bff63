#include "bench/collective_rank.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "system/clock.hpp"

namespace pitot {
namespace {

constexpr Bytes outputs_in_batch = 64_MiB;
constexpr std::uint64_t largest_batch = 1000;

// What an output holds until it is written.
constexpr int poison = 0xfd;

struct Layout {
  Layout(const Exercise& exercise, std::size_t ranks)
      : input(exercise.call.piece() * (kind_of(exercise.call.op).wide_input ? ranks : 1)),
        output(exercise.call.piece() * (kind_of(exercise.call.op).wide_output ? ranks : 1)),
        slot(round_up(std::max({output, exercise.in_place ? input : 0_B, 1_B}), 256_B)) {}

  Bytes input;
  Bytes output;
  Bytes slot;
};

// A buffer of the communicator's kind, and the host's view of it.
class Mirrored {
 public:
  Mirrored(Communicator& communicator, Bytes size)
      : own_(communicator.device().allocate(size, communicator.memory())) {
    if (own_->data() != nullptr) return;
    mirror_ = communicator.device().allocate(size, Memory::pinned);
    queue_ = communicator.device().make_queue();
  }

  Buffer* buffer() const { return own_.get(); }
  std::span<std::byte> view(Bytes offset, Bytes size) const {
    return {(mirror_ ? mirror_ : own_)->data() + offset.count, size.count};
  }
  void upload(Bytes size) { copy(own_.get(), mirror_.get(), size); }
  void download(Bytes size) { copy(mirror_.get(), own_.get(), size); }

 private:
  void copy(Buffer* to, Buffer* from, Bytes size) {
    if (!mirror_) return;
    queue_->copy({to}, {from}, size);
    queue_->finish();
  }

  std::unique_ptr<Buffer> own_;
  std::unique_ptr<Buffer> mirror_;
  std::unique_ptr<Queue> queue_;
};

class Rank {
 public:
  Rank(const Exercise& exercise, Communicator& communicator, Assembly& assembly, std::size_t thread)
      : exercise_(exercise),
        communicator_(communicator),
        assembly_(assembly),
        thread_(thread),
        layout_(exercise, assembly.ranks()),
        own_piece_(exercise.in_place ? exercise.call.piece() * assembly.rank_of(thread) : 0_B),
        expectation_(exercise.call, assembly.rank_of(thread), assembly.ranks(), exercise.seed),
        slots_(communicator, layout_.slot * exercise.batch(assembly.ranks())) {
    if (exercise.in_place) return;
    input_.emplace(communicator, layout_.input + 1_B);
    expectation_.write_input(input_->view(0_B, layout_.input));
    input_->upload(layout_.input + 1_B);
  }

  Seconds repeat(std::uint64_t times) {
    Seconds took{};
    for (std::uint64_t batch = 0; times > 0; times -= batch) {
      batch = std::min(times, exercise_.batch(assembly_.ranks()));
      prepare(batch);
      assembly_.meet(thread_);
      const Instant start = Clock::now();
      for (std::uint64_t slot = 0; slot < batch; ++slot) {
        communicator_.start(call_in(slot));
        if (exercise_.wait_for_each) communicator_.finish();
      }
      communicator_.finish();
      took += since(start);
      // A rank that is done must not take a CPU, or a link, from one that is not.
      assembly_.meet(thread_);
      if (exercise_.verify) verify(batch);
    }
    return took;
  }

  Mismatch mismatch;

 private:
  CollectiveCall call_in(std::uint64_t slot) const {
    CollectiveCall call = exercise_.call;
    const Bytes start = layout_.slot * slot;
    call.input = input_ ? Spot{input_->buffer()}
                        : Spot{slots_.buffer(), start + (layout_.input < layout_.output ? own_piece_ : 0_B)};
    call.output = {slots_.buffer(), start + (layout_.output < layout_.input ? own_piece_ : 0_B)};
    return call;
  }

  void prepare(std::uint64_t batch) {
    std::memset(slots_.view(0_B, 0_B).data(), poison, (layout_.slot * batch).count);
    for (std::uint64_t slot = 0; slot < batch && exercise_.in_place; ++slot)
      expectation_.write_input(slots_.view(call_in(slot).input.offset, layout_.input));
    slots_.upload(layout_.slot * batch);
  }

  void verify(std::uint64_t batch) {
    slots_.download(layout_.slot * batch);
    for (std::uint64_t slot = 0; slot < batch; ++slot) {
      const Mismatch found =
          expectation_.check_output(slots_.view(call_in(slot).output.offset, layout_.output));
      if (mismatch.count == 0) mismatch.first = found.first;
      mismatch.count += found.count;
    }
  }

  const Exercise& exercise_;
  Communicator& communicator_;
  Assembly& assembly_;
  std::size_t thread_;
  Layout layout_;
  Bytes own_piece_;
  Expectation expectation_;
  Mirrored slots_;
  std::optional<Mirrored> input_;
};

}  // namespace

void Assembly::meet(std::size_t thread) {
  if (threads_.size() > 1) crew_.meet();
  if (world_ == nullptr) return;
  if (thread == 0) world_->barrier();
  if (threads_.size() > 1) crew_.meet();
}

std::vector<double> Assembly::gather(std::size_t thread, double own) {
  threads_[thread] = own;
  crew_.meet();
  if (thread == 0) {
    std::string bytes(reinterpret_cast<const char*>(threads_.data()), threads_.size() * sizeof own);
    if (world_ != nullptr) bytes = world_->gather(bytes);
    all_.resize(ranks());
    std::memcpy(all_.data(), bytes.data(), bytes.size());
  }
  crew_.meet();
  return all_;
}

std::uint64_t Exercise::batch(std::size_t ranks) const {
  return std::clamp<std::uint64_t>(outputs_in_batch.count / Layout(*this, ranks).slot.count, 1,
                                   time > 0s ? largest_batch : std::min(repeats, largest_batch));
}

Bytes Exercise::memory(std::size_t ranks) const {
  const Layout layout(*this, ranks);
  return layout.slot * batch(ranks) + (in_place ? 0_B : layout.input);
}

Performance perform(const Exercise& exercise, Communicator& communicator, Assembly& assembly,
                    std::size_t thread) {
  Rank rank(exercise, communicator, assembly, thread);
  rank.repeat(exercise.warm_ups);
  Seconds took{};
  std::uint64_t repeats = 0;
  for (std::uint64_t more = exercise.repeats; more > 0;) {
    took += rank.repeat(more);
    repeats += more;
    const double filled =
        exercise.time > 0s ? std::ranges::max(assembly.gather(thread, took / exercise.time)) : 1;
    more = filled >= 0.9 ? 0
                         : static_cast<std::uint64_t>(
                               std::ceil(static_cast<double>(repeats) * std::min(1 / filled - 1, 100.0)));
  }
  return {assembly.gather(thread, took.count() / static_cast<double>(repeats)),
          assembly.gather(thread, static_cast<double>(rank.mismatch.count)),
          assembly.gather(thread, static_cast<double>(rank.mismatch.first)), repeats + exercise.warm_ups};
}

}  // namespace pitot
