#include "bench/network_watch.hpp"

#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <fstream>

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace pitot {
namespace {

Path rdma_port(const Path& root, const std::string& name) {
  return root / "sys/class/infiniband" / name / "ports/1";
}

std::map<std::string, std::uint64_t> bytes_received(const Path& root) {
  std::map<std::string, std::uint64_t> counters;
  std::ifstream table(root / "proc/net/dev");
  for (std::string line; std::getline(table, line);) {
    const Words sides = split(line, ':');
    if (sides.size() == 2 && !words_of(sides[1]).empty())
      counters[std::string(trim(sides[0]))] = whole_number(words_of(sides[1])[0]).value_or(0);
  }
  // It counts words of four bytes.
  for (const std::string& name : list_folder(root / "sys/class/infiniband"))
    counters[name] = 4 * read_number(rdma_port(root, name) / "counters/port_rcv_data").value_or(0);
  return counters;
}

Words active_rdma_devices(const Path& root) {
  Words names = list_folder(root / "sys/class/infiniband");
  std::erase_if(names, [&](const std::string& name) {
    return !read_attribute(rdma_port(root, name) / "state").ends_with("ACTIVE");
  });
  return names;
}

}  // namespace

bool is_rdma_device(const Path& root, const std::string& name) { return path_exists(rdma_port(root, name)); }

Words usable_interfaces(const Path& root) {
  Words names = active_rdma_devices(root);
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return names;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, ::freeifaddrs);
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    const bool is_up = (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING;
    if (is_up && one->ifa_addr != nullptr && one->ifa_addr->sa_family == AF_INET)
      add_once(names, one->ifa_name);
  }
  return names;
}

NetworkWatch::NetworkWatch(Path root) : root_(std::move(root)), before_(bytes_received(root_)) {}

void NetworkWatch::report(Bytes expected, const std::string& asked, Trial& trial) const {
  std::map<std::string, std::uint64_t> grown = bytes_received(root_);
  std::uint64_t all = 0;
  for (auto& [name, count] : grown)
    all += count -= before_.contains(name) ? std::min(count, before_.at(name)) : count;
  if (expected < 1_MiB || all < expected.count / 2) return;
  // Several may share the work, as rails or as a bond and its members.
  Words carriers;
  for (const auto& [name, count] : grown) {
    if (count >= all / 20) carriers.push_back(name);
  }
  const bool by_rdma =
      std::ranges::any_of(carriers, [&](const std::string& name) { return is_rdma_device(root_, name); });
  trial.facts.push_back({"network", join(carriers, "+") + (by_rdma ? " (RDMA)" : " (TCP)")});
  if (!asked.empty() && !contains(carriers, asked)) {
    trial.cautions.push_back(
        {"wrong-network", formatted("{} was asked for, but the traffic went over {}", asked, join(carriers)),
         "Look at the routes, and at the MPI's and NCCL's own settings."});
  }
  const Words fabric = active_rdma_devices(root_);
  if (by_rdma || fabric.empty() || !asked.empty() || carriers == Words{"lo"}) return;
  trial.cautions.push_back(
      {"slow-network",
       formatted("the traffic went by TCP over {}, though there is an RDMA fabric ({}, {})", join(carriers),
                 fabric[0], read_attribute(rdma_port(root_, fabric[0]) / "rate")),
       "Use an MPI that is built with UCX or libfabric, check NCCL_IB_DISABLE, or give --interface."});
}

}  // namespace pitot
