// libnccl over the simulator. Ranks, of one process or several, exchange their bytes through files under
// PITOT_SYSROOT. A result arrives only when its stream is waited for. It refuses what NCCL's documentation
// refuses: two ranks on one GPU, another GPU's stream, overlapping buffers that are not in place, and a send
// to oneself outside a group.
#include <nccl.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <random>
#include <thread>

#include <algorithm>
#include <utility>

#include "comm/elements.hpp"
#include "core/format.hpp"
#include "standins/simulator.hpp"
#include "system/environment.hpp"
#include "system/files.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's
// names.
using namespace pitot;
using namespace pitot::standin;

struct ncclComm {
  Path folder;
  int rank;
  int ranks;
  int gpu;
  bool slow = false;
  std::map<int, int> sent;
  std::map<int, int> received;
  std::vector<double> factors;
  int all_reduces = 0;

  void post(int peer, const std::string& bytes) {
    const Path path = folder / formatted("{}-{}-{}", rank, peer, sent[peer]++);
    std::ofstream(path.string() + "~") << bytes;
    std::filesystem::rename(path.string() + "~", path);
  }

  std::string collect(int peer) {
    const Path path = folder / formatted("{}-{}-{}", peer, rank, received[peer]++);
    while (!path_exists(path)) std::this_thread::sleep_for(50us);
    std::string bytes = read_file(path, 1_GiB);
    std::filesystem::remove(path);
    return bytes;
  }

  std::vector<std::string> exchange(const std::string& own) {
    if (slow) std::this_thread::sleep_for(30ms);
    for (int peer = 0; peer < ranks; ++peer) post(peer, own);
    std::vector<std::string> all(static_cast<std::size_t>(ranks));
    for (int peer = 0; peer < ranks; ++peer) all[static_cast<std::size_t>(peer)] = collect(peer);
    return all;
  }
};

namespace {

struct Group {
  int depth = 0;
  std::vector<std::function<void()>> receives;
  std::vector<std::pair<const char*, std::size_t>> sending;
};

Group& group() {
  thread_local Group own;
  return own;
}

const ElementType& type_of(ncclDataType_t type) {
  constexpr std::array names{"int8", "uint8", "int32",  "uint32",   "int64",  "uint64",
                             "half", "float", "double", "bfloat16", "f8e4m3", "f8e5m2"};
  return *find_named(element_types, names.at(type));
}

std::size_t size_of(std::size_t count, ncclDataType_t type) { return count * type_of(type).size.count; }
std::byte* bytes_of(std::string& text) { return reinterpret_cast<std::byte*>(text.data()); }

struct Call {
  ncclComm& comm;
  SimulatedStream& stream;

  Call(ncclComm_t own, cudaStream_t handle)
      : comm(*own), stream(*reinterpret_cast<SimulatedStream*>(handle)) {}

  bool holds(const void* address, std::size_t size) const {
    const Turn turn;
    return stream.gpu == comm.gpu && Simulator::instance().owner_of(address, size) == comm.gpu;
  }

  // They must be apart, or the input must be `offset` bytes into the output.
  bool fits(const void* input, std::size_t in, const void* output, std::size_t out,
            std::ptrdiff_t offset) const {
    const auto* from = static_cast<const char*>(input);
    const auto* to = static_cast<const char*>(output);
    return holds(input, in) && holds(output, out) &&
           (from + in <= to || to + out <= from || from == to + offset);
  }

  std::string read(const void* input, std::size_t size) const {
    Simulator::instance().run_until([&] { return stream.work.empty(); });
    return {static_cast<const char*>(input), size};
  }

  ncclResult_t deliver(void* output, const std::string& bytes) const {
    const Turn turn;
    stream.work.push_back({.effect = [=] { std::memcpy(output, bytes.data(), bytes.size()); }});
    return ncclSuccess;
  }

  std::string reduced(const void* input, std::size_t count, ncclDataType_t datatype, ncclRedOp_t op) const {
    const ElementType& type = type_of(datatype);
    std::string own = read(input, size_of(count, datatype));
    const auto number = static_cast<std::size_t>(op);
    if (number >= ncclNumOps)
      type.scale(bytes_of(own), bytes_of(own), count,
                 static_cast<unsigned>(comm.factors.at(number - ncclNumOps)), 1);
    // As NCCL does, it divides floats first and whole numbers last.
    if (op == ncclAvg && type.epsilon > 0)
      type.scale(bytes_of(own), bytes_of(own), count, 1, static_cast<unsigned>(comm.ranks));
    std::vector<std::string> all = comm.exchange(own);
    for (std::size_t peer = 1; peer < all.size(); ++peer)
      type.combine(number <= ncclMin ? static_cast<Reduce>(op) : Reduce::sum, bytes_of(all[0]),
                   bytes_of(all[peer]), count);
    if (op == ncclAvg && type.epsilon == 0)
      type.scale(bytes_of(all[0]), bytes_of(all[0]), count, 1, static_cast<unsigned>(comm.ranks));
    return all[0];
  }
};

}  // namespace

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclInvalidUsage ? "invalid usage" : "unhandled error";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::snprintf(id->internal, sizeof id->internal, "nccl-%d-%u", ::getpid(), std::random_device()());
  return ncclSuccess;
}

// With the fault `ring`, only orders that begin with that GPU are fast.
ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank) {
  if (current_gpu() == host || rank >= ranks) return ncclInvalidUsage;
  ncclComm& own =
      *(*comm = new ncclComm{Path(system_root()) / "run" / id.internal, rank, ranks, current_gpu()});
  std::filesystem::create_directories(own.folder);
  const std::string place = formatted("{} {}", own.gpu, read_attribute("/proc/sys/kernel/hostname"));
  const Words gpus = own.exchange(place);
  const auto is_ring = [](const GpuDescription& gpu) { return gpu.has("ring"); };
  own.slow = std::ranges::any_of(Simulator::instance().machine().gpus, is_ring) &&
             !is_ring(Simulator::instance().gpu(std::stoi(gpus[0])));
  return std::ranges::count(gpus, place) == 1 ? ncclSuccess : ncclInvalidUsage;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t* op, void* scalar, ncclDataType_t type,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
  *op = static_cast<ncclRedOp_t>(ncclNumOps + comm->factors.size());
  comm->factors.push_back(type_of(type).load(static_cast<std::byte*>(scalar)));
  return residence == ncclScalarHostImmediate ? ncclSuccess : ncclInvalidUsage;
}

ncclResult_t ncclAllReduce(const void* input, void* output, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream) {
  const Call call(comm, stream);
  if (!call.fits(input, size_of(count, type), output, size_of(count, type), 0)) return ncclInvalidUsage;
  std::string result = call.reduced(input, count, type, op);
  if (++comm->all_reduces == 7 && Simulator::instance().gpu(comm->gpu).has("nccl-flip")) result.at(402) ^= 1;
  return call.deliver(output, result);
}

ncclResult_t ncclReduce(const void* input, void* output, size_t count, ncclDataType_t type, ncclRedOp_t op,
                        int root, ncclComm_t comm, cudaStream_t stream) {
  const Call call(comm, stream);
  if (!call.fits(input, size_of(count, type), output, size_of(count, type), 0)) return ncclInvalidUsage;
  const std::string result = call.reduced(input, count, type, op);
  return call.deliver(output, comm->rank == root ? result : "");
}

ncclResult_t ncclReduceScatter(const void* input, void* output, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  const Call call(comm, stream);
  const std::size_t piece = size_of(count, type);
  const auto ranks = static_cast<std::size_t>(comm->ranks);
  if (!call.fits(input, piece * ranks, output, piece, -static_cast<std::ptrdiff_t>(piece) * comm->rank))
    return ncclInvalidUsage;
  return call.deliver(output, call.reduced(input, count * ranks, type, op)
                                  .substr(piece * static_cast<std::size_t>(comm->rank), piece));
}

ncclResult_t ncclAllGather(const void* input, void* output, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  const Call call(comm, stream);
  const std::size_t piece = size_of(count, type);
  if (!call.fits(input, piece, output, piece * static_cast<std::size_t>(comm->ranks),
                 static_cast<std::ptrdiff_t>(piece) * comm->rank))
    return ncclInvalidUsage;
  return call.deliver(output, join(comm->exchange(call.read(input, piece)), ""));
}

ncclResult_t ncclBroadcast(const void* input, void* output, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  const Call call(comm, stream);
  if (!call.fits(input, size_of(count, type), output, size_of(count, type), 0)) return ncclInvalidUsage;
  return call.deliver(
      output, comm->exchange(call.read(input, size_of(count, type))).at(static_cast<std::size_t>(root)));
}

ncclResult_t ncclSend(const void* input, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  const Call call(comm, stream);
  if (!call.holds(input, size_of(count, type)) || (peer == comm->rank && group().depth == 0))
    return ncclInvalidUsage;
  if (peer != comm->rank) group().sending.emplace_back(static_cast<const char*>(input), size_of(count, type));
  comm->post(peer, call.read(input, size_of(count, type)));
  return ncclSuccess;
}

ncclResult_t ncclRecv(void* output, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  const Call call(comm, stream);
  const auto is_being_sent = [&](const auto& range) { return range.first == output && count > 0; };
  if (!call.holds(output, size_of(count, type)) || std::ranges::any_of(group().sending, is_being_sent))
    return ncclInvalidUsage;
  ncclGroupStart();
  group().receives.emplace_back([=] { call.deliver(output, comm->collect(peer)); });
  return ncclGroupEnd();
}

ncclResult_t ncclGroupStart() {
  ++group().depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (group().depth == 0) return ncclInvalidUsage;
  if (--group().depth > 0) return ncclSuccess;
  for (const std::function<void()>& receive : std::exchange(group(), {}).receives) receive();
  return ncclSuccess;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
