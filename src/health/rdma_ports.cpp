// The state, rate and error counters of InfiniBand and RoCE ports.
#include <algorithm>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "health/health.hpp"

namespace pitot {
namespace {

struct Port {
  std::string name;  // "mlx5_0/1"
  std::string kind;  // Its card and link layer: like ports should have like rates.
  std::string state;
  double gigabits = 0;
  Words errors;

  bool active() const { return state == "ACTIVE"; }
};

std::vector<Port> read_ports(const Path& cards) {
  std::vector<Port> ports;
  for (const std::string& card : list_folder(cards)) {
    for (const std::string& number : list_folder(cards / card / "ports")) {
      const Path folder = cards / card / "ports" / number;
      // "4: ACTIVE", and "400 Gb/sec (4X NDR)".
      Port port{.name = formatted("{}/{}", card, number),
                .kind = read_attribute(cards / card / "board_id") + read_attribute(folder / "link_layer"),
                .state = split(read_attribute(folder / "state"), ' ').back(),
                .gigabits = real_number(split(read_attribute(folder / "rate"), ' ').front()).value_or(0)};
      for (const char* counter : {"symbol_error", "link_downed", "link_error_recovery", "port_rcv_errors",
                                  "local_link_integrity_errors"}) {
        if (const auto count = read_number(folder / "counters" / counter); count > 0U)
          port.errors.push_back(formatted("{} {}", counter, *count));
      }
      ports.push_back(std::move(port));
    }
  }
  return ports;
}

}  // namespace

// Without a machine type, a port that is down or slow may be meant to be so.
Findings inspect_rdma_ports(const Evidence& evidence) {
  const std::vector<Port> ports = read_ports(evidence.root / "sys/class/infiniband");
  const MachineType type = evidence.known.machine.value_or(MachineType{});
  const auto good = static_cast<std::size_t>(std::ranges::count_if(
      ports, [&](const Port& port) { return port.active() && port.gigabits >= type.rdma_gigabits; }));
  Findings findings;
  Words lacking;
  for (const Port& port : ports) {
    const auto warn = [&](const char* kind, const std::string& message) {
      findings.push_back(
          {Verdict::warn,
           {port.name},
           {kind, message, "Unless it is meant to be so, check its cable, transceiver and switch port."}});
    };
    double fastest = 0;
    for (const Port& peer : ports)
      fastest = std::max(fastest, peer.active() && peer.kind == port.kind ? peer.gigabits : 0);
    if (!port.active()) warn("port-down", "this RDMA port is " + port.state);
    if (port.active() && port.gigabits < fastest)
      warn("port-slow",
           formatted("this RDMA port runs at {} Gb/s, and its like at {}", port.gigabits, fastest));
    if (!port.errors.empty())
      warn("port-errors", "this RDMA port has counted errors since boot: " + join(port.errors));
    if (!port.active() || port.gigabits < type.rdma_gigabits) lacking.push_back(port.name);
  }
  if (good < type.rdma_ports) {
    findings.push_back({evidence.confined && ports.empty() ? Verdict::inconclusive : Verdict::fail,
                        lacking,
                        {"missing-port",
                         formatted("a {} has {} RDMA ports up at {} Gb/s, and this machine has {}", type.name,
                                   type.rdma_ports, type.rdma_gigabits, good),
                         "Check the cables, the switch and the subnet manager."}});
  }
  return ports.empty()
             ? findings
             : or_pass(findings, "port-state", counted(ports.size(), "RDMA port") + " up without errors");
}

}  // namespace pitot
