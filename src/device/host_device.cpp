#include "device/host_device.hpp"

#include <algorithm>
#include <cstring>
#include <future>

#include "device/bounds.hpp"
#include "device/team.hpp"
#include "system/clock.hpp"
#include "system/mapping.hpp"
#include "system/resources.hpp"

namespace pitot {
namespace {

class HostBuffer final : public Buffer {
 public:
  HostBuffer(Bytes size, Memory memory) : mapping_(Mapping::anonymous(size)), memory_(memory) {}

  Bytes size() const override { return {mapping_.bytes().size()}; }
  std::byte* data() const override { return memory_ == Memory::device ? nullptr : mapping_.data(); }
  std::byte* address() const { return mapping_.data(); }

 private:
  Mapping mapping_;
  Memory memory_;
};

std::byte* address_of(Spot spot) {
  return spot.buffer == nullptr ? nullptr
                                : dynamic_cast<HostBuffer&>(*spot.buffer).address() + spot.offset.count;
}

Word* words_of(Buffer* buffer) { return reinterpret_cast<Word*>(address_of({buffer})); }

class HostEvent final : public Event {
 public:
  explicit HostEvent(std::shared_future<Instant> moment) : moment_(std::move(moment)) {}

  const std::shared_future<Instant>& moment() const { return moment_; }
  Seconds since(const Event& earlier) const override {
    return moment_.get() - dynamic_cast<const HostEvent&>(earlier).moment_.get();
  }

 private:
  std::shared_future<Instant> moment_;
};

class HostGate final : public Gate {
 public:
  // A promise that is dropped wakes whoever waits for it.
  std::promise<void> shut;
};

class HostQueue final : public Queue {
 public:
  HostQueue(const HostSetup& setup, Bytes tally_size)
      : isa_(setup.isa), tally_size_(tally_size), team_(setup.seats) {}

  void copy(Spot to, Spot from, Bytes size) override {
    check_copy(to, from, size);
    team_.post_alone(
        [to = address_of(to), from = address_of(from), size] { std::memmove(to, from, size.count); });
  }

  void launch(const KernelCall& call) override {
    check_call(call, tally_size_);
    team_.post([call, kernel = host_kernel(call.kernel, isa_), a = words_of(call.a), b = words_of(call.b),
                c = words_of(call.c), tally = words_of(call.tally)](Share share) {
      for (std::uint64_t pass = 0; pass < call.repeats; ++pass) {
        kernel(a, b, c, tally, call.size.count / sizeof(Word), call.scale, call.offset, share);
      }
    });
  }

  std::unique_ptr<Event> record() override {
    const auto promise = std::make_shared<std::promise<Instant>>();
    auto event = std::make_unique<HostEvent>(promise->get_future());
    team_.post_alone([promise] { promise->set_value(Clock::now()); });
    return event;
  }

  void wait_for(const Event& event) override {
    team_.post_alone([moment = dynamic_cast<const HostEvent&>(event).moment()] { moment.wait(); });
  }

  std::unique_ptr<Gate> hold() override {
    auto gate = std::make_unique<HostGate>();
    team_.post_alone([opened = gate->shut.get_future().share()] { opened.wait_for(5s); });
    return gate;
  }

  void finish() override { team_.finish(); }

 private:
  Isa isa_;
  Bytes tally_size_;
  Team team_;
};

class HostDevice final : public Device {
 public:
  explicit HostDevice(HostSetup setup)
      : setup_(std::move(setup)),
        info_{.name = setup_.name,
              .model = "host memory",
              .memory = available_memory(),
              .cache = setup_.cache,
              .tally_size = kernel_granule * std::max<std::size_t>(setup_.seats.size(), 1),
              .is_cpu = true} {}

  const DeviceInfo& info() const override { return info_; }
  std::unique_ptr<Buffer> allocate(Bytes size, Memory memory) override {
    return std::make_unique<HostBuffer>(size, memory);
  }
  PeerPath connect(Device& /*peer*/) override { return PeerPath::direct; }
  std::unique_ptr<Queue> make_queue() override {
    return std::make_unique<HostQueue>(setup_, info_.tally_size);
  }

 private:
  HostSetup setup_;
  DeviceInfo info_;
};

}  // namespace

std::unique_ptr<Device> make_host_device(HostSetup setup) {
  return std::make_unique<HostDevice>(std::move(setup));
}

}  // namespace pitot
