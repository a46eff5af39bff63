#include "bench/transfer_cargo.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/problem.hpp"
#include "core/random.hpp"
#include "core/text.hpp"

namespace pitot {

Cargo::Cargo(const Plan& plan, const PairTable<Bytes>& table, const Layout& layout,
             const std::vector<Device*>& devices, std::uint64_t seed)
    : plan_(plan), devices_(devices) {
  const bool is_broadcast = plan.type == Movement::broadcast;
  std::vector<Bytes> received(plan.gpus);
  std::vector<Bytes> largest(plan.gpus);
  for (std::size_t from = 0; from < plan.gpus; ++from) {
    Bytes sent;
    for (std::size_t to = 0; to < plan.gpus; ++to) {
      const Bytes size = table[from][to];
      if (size > 0_B)
        shares_.push_back({from,
                           to,
                           {sent, received[to], size},
                           Pattern::from_seed(derive_seed(seed, is_broadcast ? 0 : shares_.size()))});
      sent += is_broadcast ? 0_B : size;
      received[to] += size;
      for (const std::size_t end : {from, to}) largest[end] = std::max(largest[end], size);
    }
  }
  for (std::size_t gpu = 0; gpu < plan.gpus; ++gpu) {
    Hold& hold = holds_.emplace_back(*devices[gpu]);
    const auto allocated = [&](Bytes size) {
      return size > 0_B ? devices[gpu]->allocate(size, Memory::device) : nullptr;
    };
    hold.input = allocated(layout.inputs[gpu]);
    hold.output = allocated(layout.outputs[gpu]);
    hold.scratch = allocated(largest[gpu]);
  }
  for (const Share& share : shares_) {
    Hold& hold = holds_[share.from];
    hold.patterns.fill(*hold.scratch, share.pattern);
    hold.queue->copy({hold.input.get(), share.stretch.source}, {hold.scratch.get()}, share.stretch.size);
    hold.queue->finish();
  }
}

std::vector<Buffer*> Cargo::inputs() const {
  std::vector<Buffer*> buffers;
  buffers.reserve(holds_.size());
  for (const Hold& hold : holds_) buffers.push_back(hold.input.get());
  return buffers;
}

std::vector<Buffer*> Cargo::outputs() const {
  std::vector<Buffer*> buffers;
  buffers.reserve(holds_.size());
  for (const Hold& hold : holds_) buffers.push_back(hold.output.get());
  return buffers;
}

void Cargo::clear_outputs() {
  for (Hold& hold : holds_) {
    if (hold.output) hold.patterns.fill(*hold.output, {});
  }
}

Count Cargo::wrong_words(Hold& hold, Spot place, const Share& share) {
  if (share.stretch.size < hold.scratch->size()) hold.patterns.fill(*hold.scratch, share.pattern);
  hold.queue->copy({hold.scratch.get()}, place, share.stretch.size);
  return hold.patterns.count_wrong(*hold.scratch, share.pattern);
}

void Cargo::verify() {
  const auto name_of = [&](std::size_t gpu) { return devices_[gpu]->info().name; };
  Problem problem{kinds::wrong_data, "",
                  "Check these GPUs' links (nvidia-smi nvlink -e), and look in dmesg."};
  std::size_t wrong_shares = 0;
  for (const Share& share : shares_) {
    Hold& sender = holds_[share.from];
    if (wrong_words(sender, {sender.input.get(), share.stretch.source}, share) > 0)
      throw Failure({kinds::wrong_data,
                     "the input has changed on " + name_of(share.from),
                     problem.remedy,
                     {name_of(share.from)}});
    const Count wrong =
        wrong_words(holds_[share.to], {holds_[share.to].output.get(), share.stretch.target}, share);
    if (wrong == 0) continue;
    Words passed;
    for (const PlanPath& path : plan_.paths) {
      for (const std::size_t stop : path.stops.front() == share.from && path.stops.back() == share.to
                                        ? path.stops
                                        : std::vector<std::size_t>{})
        add_once(passed, name_of(stop));
    }
    if (wrong_shares++ == 0) {
      problem.message = formatted("{} from {} arrived wrong on {}", counted(wrong, "word"),
                                  name_of(share.from), name_of(share.to));
      problem.subject = passed;
    }
    std::erase_if(problem.subject, [&](const std::string& name) { return !contains(passed, name); });
  }
  if (wrong_shares > 1)
    problem.message += formatted(", and so did words of {}", counted(wrong_shares - 1, "other share"));
  if (wrong_shares > 0) throw Failure(problem);
}

}  // namespace pitot
