// Elements, the check of a collective's output, lists of hosts, and the rounds of a scan.
#include <gmock/gmock.h>

#include <cstring>
#include <set>

#include "bench/network_watch.hpp"
#include "cluster/hosts.hpp"
#include "comm/expectation.hpp"
#include "runner/scan.hpp"
#include "support/scratch.hpp"

namespace pitot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Elements, NarrowFloatsHaveTheirStandardBits) {
  const std::tuple<const char*, double, unsigned> cases[] = {
      {"half", 1, 0x3c00},     {"half", -2.5, 0xc100}, {"half", 2049, 0x6800},   {"half", 0x1p-24, 1},
      {"bfloat16", 3, 0x4040}, {"f8e4m3", 448, 0x7e},  {"f8e4m3", 1.0625, 0x38}, {"f8e5m2", 1.5, 0x3e}};
  for (const auto& [name, value, expected] : cases) {
    unsigned bits = 0;
    find_named(element_types, name)->store(reinterpret_cast<std::byte*>(&bits), value);
    EXPECT_EQ(bits, expected) << name << " " << value;
  }
}

std::vector<int> input_of(const CollectiveCall& call, std::size_t rank, std::size_t ranks,
                          std::size_t count) {
  std::vector<int> input(count);
  Expectation(call, rank, ranks, 7).write_input(std::as_writable_bytes(std::span(input)));
  return input;
}

TEST(Expectation, ItIsThePlainSumAndSeesAMissingRankOrOneWrongElement) {
  const CollectiveCall call{.type = find_named(element_types, "int32"), .count = 40'000};
  std::vector<int> sum(call.count);
  const auto check = [&] { return Expectation(call, 1, 3, 7).check_output(std::as_bytes(std::span(sum))); };
  for (std::size_t rank = 0; rank < 3; ++rank) {
    EXPECT_EQ(check().count, call.count);
    std::ranges::transform(sum, input_of(call, rank, 3, call.count), sum.begin(), std::plus<>());
  }
  EXPECT_EQ(check().count, 0U);
  ++sum[33'333];
  EXPECT_EQ(check().count, 1U);
  EXPECT_EQ(check().first, 4U * 33'333);
}

TEST(Expectation, ItSeesPiecesOfAnAlltoallThatHaveChangedPlaces) {
  const CollectiveCall call{.op = Op::alltoall, .type = find_named(element_types, "int32"), .count = 16384};
  const auto wrong_with = [&](std::size_t first_source, std::ptrdiff_t piece) {
    std::vector<int> output;
    for (const std::size_t source : {first_source, 1 - first_source}) {
      const std::vector<int> input = input_of(call, source, 2, 2 * call.count);
      output.insert(output.end(), input.begin() + piece * 16384, input.begin() + (piece + 1) * 16384);
    }
    return Expectation(call, 1, 2, 7).check_output(std::as_bytes(std::span(output))).count;
  };
  EXPECT_EQ(wrong_with(0, 1), 0U);
  EXPECT_GT(wrong_with(1, 1), 32000U);
  EXPECT_GT(wrong_with(0, 0), 32000U);
}

TEST(Expectation, TheNarrowestTypeStaysExactOverManyRanks) {
  for (const Reduce reduce : {Reduce::sum, Reduce::prod, Reduce::mulsum}) {
    const CollectiveCall call{.type = find_named(element_types, "f8e5m2"), .reduce = reduce, .count = 64};
    std::vector<std::byte> total(64);
    std::vector<std::byte> own(64);
    for (std::size_t rank = 0; rank < 100; ++rank) {
      Expectation(call, rank, 100, 7).write_input(rank == 0 ? total : own);
      if (reduce == Reduce::mulsum) call.type->scale(own.data(), own.data(), 64, mulsum_factor(rank), 1);
      if (rank > 0) call.type->combine(reduce, total.data(), own.data(), 64);
    }
    EXPECT_EQ(Expectation(call, 0, 100, 7).check_output(total).count, 0U);
  }
}

TEST(Hosts, RangesAndFilesAreReadAsSlurmAndMpiWriteThem) {
  EXPECT_THAT(expand_hosts("gpu[08-10,3],r[1-2]n[1-2].x,gpu09"),
              ElementsAre("gpu08", "gpu09", "gpu10", "gpu3", "r1n1.x", "r1n2.x", "r2n1.x", "r2n2.x"));
  EXPECT_THAT(read_hostfile("# ours\n a slots=8\n\nb:4 # old\nc[1-2]\na\n", "f"),
              ElementsAre("a", "b", "c1", "c2"));
  for (const char* bad : {"a[2-1]", "a[1", "a]", "a;b", "$(x)", "-x", "a[x]", ",",
                          "a[0-18446744073709551615]", "a[1-200]b[1-200]"}) {
    EXPECT_THAT(failure_of([&] { expand_hosts(bad); }), testing::StartsWith("usage: ")) << bad;
  }
  EXPECT_THAT(failure_of([] { read_hostfile("a\nb 8\n", "f"); }), HasSubstr("f:2: '8' is not a host"));
}

TEST(Rounds, EveryPairMeetsAndNoHostHasTwoPartnersInARound) {
  for (std::size_t hosts = 2; hosts <= 17; ++hosts) {
    std::set<std::pair<std::size_t, std::size_t>> busy;
    for (std::size_t a = 0; a < hosts; ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        const std::size_t round = round_of(a, b, hosts);
        EXPECT_LT(round, hosts - 1 + hosts % 2);
        EXPECT_TRUE(round == round_of(b, a, hosts) && busy.emplace(round, a).second &&
                    busy.emplace(round, b).second)
            << hosts;
      }
    }
  }
}

TEST(NetworkWatch, EthernetBesideAFasterFabricIsAWarning) {
  const Scratch root;
  const auto count = [&](int ethernet, int rdma_words) {
    root.write("proc/net/dev", "Inter-| Receive\n  eth0: " + std::to_string(ethernet) + " 1 0\n");
    root.write("sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data", std::to_string(rdma_words));
  };
  root.write("sys/class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE");
  for (const bool by_rdma : {true, false}) {
    count(5, 5);
    const NetworkWatch watch(root.path());
    count(by_rdma ? 900 : 9'000'000, by_rdma ? 2'200'000 : 5);
    Trial trial;
    watch.report(8_MiB, "", trial);
    EXPECT_EQ(trial.facts.at(0).value, by_rdma ? "mlx5_0 (RDMA)" : "eth0 (TCP)");
    EXPECT_EQ(trial.cautions.size(), by_rdma ? 0U : 1U);
  }
}

}  // namespace
}  // namespace pitot
