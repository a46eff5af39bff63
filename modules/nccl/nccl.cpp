// NCCL, and RCCL, which has the same interface.
#include <nccl.h>

#include <cstring>
#include <map>

#include "comm/communicator.hpp"
#include "core/format.hpp"
#include "device/vendor_library.hpp"

#define NCCL(function, ...) api_->check(api_->function##_(__VA_ARGS__), #function)
#define IMPORT(function) decltype(function)* const function##_ = PITOT_NEED(library, function)

namespace pitot {
namespace {

struct Api {
  Library library;
  // NOLINTBEGIN(readability-identifier-naming): NVIDIA's names.
  IMPORT(ncclGetVersion);
  IMPORT(ncclGetErrorString);
  IMPORT(ncclGetUniqueId);
  IMPORT(ncclCommInitRank);
  IMPORT(ncclCommAbort);
  IMPORT(ncclRedOpCreatePreMulSum);
  IMPORT(ncclAllReduce);
  IMPORT(ncclAllGather);
  IMPORT(ncclReduceScatter);
  IMPORT(ncclBroadcast);
  IMPORT(ncclReduce);
  IMPORT(ncclSend);
  IMPORT(ncclRecv);
  IMPORT(ncclGroupStart);
  IMPORT(ncclGroupEnd);
  decltype(ncclGetLastError)* const ncclGetLastError_ = PITOT_FIND(library, ncclGetLastError);
  // NOLINTEND(readability-identifier-naming)

  void check(ncclResult_t result, const char* call) const {
    if (result == ncclSuccess) return;
    const std::string message =
        formatted("{} failed: {}{}", call, ncclGetErrorString_(result),
                  ncclGetLastError_ != nullptr ? formatted(" ({})", ncclGetLastError_(nullptr)) : "");
    if (result == ncclInvalidArgument)
      throw Failure(kinds::invalid, message,
                    "8-bit floats need NCCL 2.24 and, to be reduced, an H100 or later.");
    throw Failure(kinds::device_error, message,
                  "Look in dmesg. NCCL_DEBUG=WARN with NCCL_DEBUG_FILE keeps NCCL's own account.");
  }
};

ncclDataType_t datatype_of(const ElementType& type) {
  static const std::map<std::string_view, ncclDataType_t> all{
      {"float", ncclFloat32},     {"double", ncclFloat64},    {"half", ncclFloat16},
      {"bfloat16", ncclBfloat16}, {"f8e4m3", ncclFloat8e4m3}, {"f8e5m2", ncclFloat8e5m2},
      {"int8", ncclInt8},         {"uint8", ncclUint8},       {"int32", ncclInt32},
      {"uint32", ncclUint32},     {"int64", ncclInt64},       {"uint64", ncclUint64}};
  return all.at(type.name);
}

std::byte* address_of(Spot spot) {
  return static_cast<std::byte*>(spot.buffer->native_address()) + spot.offset.count;
}

class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(std::shared_ptr<const Api> api, const std::string& id, std::size_t rank, std::size_t ranks,
                   Device& device)
      : api_(std::move(api)), device_(device), queue_(device.make_queue()), rank_(rank), ranks_(ranks) {
    ncclUniqueId unique{};
    std::memcpy(&unique, id.data(), sizeof unique);
    // NCCL takes the device that this thread used last, which making the queue has seen to.
    NCCL(ncclCommInitRank, &comm_, static_cast<int>(ranks), unique, static_cast<int>(rank));
  }
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  // Nothing is in flight unless a rank has failed, and then an orderly end would wait for it.
  ~NcclCommunicator() override { api_->ncclCommAbort_(comm_); }

  Device& device() override { return device_; }
  Memory memory() const override { return Memory::device; }
  void finish() override { queue_->finish(); }

  void start(const CollectiveCall& call) override {
    std::byte* input = address_of(call.input);
    std::byte* output = address_of(call.output);
    const ncclDataType_t type = datatype_of(*call.type);
    const auto root = static_cast<int>(call.root);
    switch (call.op) {
      case Op::all_reduce:
        NCCL(ncclAllReduce, input, output, call.count, type, operation_of(call), comm_, stream());
        break;
      case Op::reduce:
        NCCL(ncclReduce, input, output, call.count, type, operation_of(call), root, comm_, stream());
        break;
      case Op::reduce_scatter:
        NCCL(ncclReduceScatter, input, output, call.count, type, operation_of(call), comm_, stream());
        break;
      case Op::all_gather: NCCL(ncclAllGather, input, output, call.count, type, comm_, stream()); break;
      case Op::broadcast: NCCL(ncclBroadcast, input, output, call.count, type, root, comm_, stream()); break;
      default: exchange(call);
    }
  }

 private:
  cudaStream_t stream() const { return static_cast<cudaStream_t>(queue_->native_stream()); }

  ncclRedOp_t operation_of(const CollectiveCall& call) {
    if (call.reduce != Reduce::mulsum)
      return std::array{ncclSum, ncclProd, ncclMax, ncclMin, ncclAvg}.at(
          static_cast<std::size_t>(call.reduce));
    const auto [entry, is_new] = premultiplying_.try_emplace(call.type);
    if (!is_new) return entry->second;
    alignas(8) std::array<std::byte, 8> factor{};
    call.type->store(factor.data(), mulsum_factor(rank_));
    NCCL(ncclRedOpCreatePreMulSum, &entry->second, factor.data(), datatype_of(*call.type),
         ncclScalarHostImmediate, comm_);
    return entry->second;
  }

  bool sends(const CollectiveCall& call, std::size_t from, std::size_t to) const {
    if (call.op == Op::gather || call.op == Op::scatter)
      return (call.op == Op::gather ? to : from) == call.root;
    return call.op == Op::alltoall || to == (call.op == Op::send ? from + 1 : (from + 1) % ranks_);
  }

  // Those that are made of sends and receives. NCCL cannot receive into what it is still sending.
  void exchange(const CollectiveCall& call) {
    const OpKind& kind = kind_of(call.op);
    Spot input = call.input;
    if (call.in_place() && (call.op == Op::alltoall || call.op == Op::sendrecv) && call.count > 0) {
      const Bytes size = call.piece() * (kind.wide_input ? ranks_ : 1);
      if (!scratch_ || scratch_->size() < size) scratch_ = device_.allocate(size, Memory::device);
      queue_->copy(input = {scratch_.get()}, call.input, size);
    }
    const ncclDataType_t type = datatype_of(*call.type);
    NCCL(ncclGroupStart, );
    for (std::size_t peer = 0; peer < ranks_; ++peer) {
      const std::size_t at = (call.piece() * peer).count;
      if (sends(call, rank_, peer))
        NCCL(ncclSend, address_of(input) + (kind.wide_input ? at : 0), call.count, type,
             static_cast<int>(peer), comm_, stream());
      if (sends(call, peer, rank_))
        NCCL(ncclRecv, address_of(call.output) + (kind.wide_output ? at : 0), call.count, type,
             static_cast<int>(peer), comm_, stream());
    }
    NCCL(ncclGroupEnd, );
  }

  std::shared_ptr<const Api> api_;
  Device& device_;
  std::unique_ptr<Buffer> scratch_;
  std::unique_ptr<Queue> queue_;
  std::size_t rank_;
  std::size_t ranks_;
  ncclComm_t comm_ = nullptr;
  std::map<const ElementType*, ncclRedOp_t> premultiplying_;
};

class Nccl final : public GpuCollectives {
 public:
  explicit Nccl(const Words& names)
      : api_(std::make_shared<Api>(Api{open_vendor_library(
            "NCCL or RCCL", names, "Install it, or put its folder on LD_LIBRARY_PATH.")})) {}

  std::string version() const override {
    int number = 0;
    NCCL(ncclGetVersion, &number);
    return formatted("{}.{}.{}", number / 10000, number / 100 % 100, number % 100);
  }

  std::string make_id() override {
    ncclUniqueId id{};
    NCCL(ncclGetUniqueId, &id);
    return {id.internal, sizeof id.internal};
  }

  std::unique_ptr<Communicator> connect(const std::string& id, std::size_t rank, std::size_t ranks,
                                        Device& device) override {
    return std::make_unique<NcclCommunicator>(api_, id, rank, ranks, device);
  }

 private:
  std::shared_ptr<const Api> api_;
};

}  // namespace
}  // namespace pitot

void pitot_make_nccl(std::unique_ptr<pitot::GpuCollectives>& library) {
  library = std::make_unique<pitot::Nccl>(pitot::Words{"libnccl.so.2"});
}

void pitot_make_rccl(std::unique_ptr<pitot::GpuCollectives>& library) {
  library = std::make_unique<pitot::Nccl>(pitot::Words{"librccl.so.1", "/opt/rocm/lib/librccl.so.1"});
}
