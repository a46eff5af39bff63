// The inspections, on sysfs fixtures.
#include "health/health.hpp"

#include <gmock/gmock.h>

#include "core/format.hpp"
#include "core/names.hpp"
#include "support/scratch.hpp"
#include "topology/live_graph.hpp"

namespace pitot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Words brief(const Findings& findings) {
  Words lines;
  for (const Finding& finding : findings) {
    lines.emplace_back(trim(
        formatted("{} {} {}", spelling(finding.verdict), finding.problem.kind, join(finding.subject, " "))));
  }
  return lines;
}

class Health : public testing::Test {
 protected:
  Health() {
    for (const int n : {0, 1}) {
      const std::string pci = formatted("0000:{}b:00.0", n + 3);
      root.write(gpu_folder(n) + "/vendor", "0x10de");
      root.write(gpu_folder(n) + "/class", "0x030200");
      root.link("sys/bus/pci/devices/" + pci, gpu_folder(n));
      evidence.inventory.gpus.push_back({.name = formatted("cuda:{}", n), .pci = pci, .uuid = pci});
    }
    evidence.bus = read_pci_bus(root.path());
  }

  static std::string port_folder(int n) {
    return formatted("sys/devices/pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:0{}.0", n);
  }
  static std::string gpu_folder(int n) { return formatted("{}/0000:{}b:00.0", port_folder(n), n + 3); }

  void add_port(const std::string& card, const std::string& state, const std::string& rate,
                const std::string& errors = "0") {
    const std::string folder = "sys/class/infiniband/" + card + "/ports/1/";
    root.write(folder + "state", state);
    root.write(folder + "rate", rate);
    root.write(folder + "counters/symbol_error", errors);
  }

  Scratch root;
  Evidence evidence{.root = root.path()};
};

TEST_F(Health, OnlyRecentXidsOfTheHardwareCount) {
  EXPECT_THAT(brief(inspect_kernel_log(evidence)), ElementsAre("warn log-unread"));
  root.write("proc/uptime", "200000.00 1.00\n");
  const std::string harmless =
      "4,1,5000000,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.\n"
      "4,2,199000000000,-;NVRM: Xid (PCI:0000:3b:00): 31, pid=2, MMU Fault\n";
  root.write("dev/kmsg", harmless);
  EXPECT_THAT(brief(inspect_kernel_log(evidence)), ElementsAre("pass xid"));
  const std::string grave =
      "4,3,199500000000,-;NVRM: Xid (PCI:0000:4b:00): 48, pid=3, An uncorrectable error\n";
  root.write("dev/kmsg", harmless + grave + grave + "4,4,199600000000,-;NVRM: Xid (0000:3B:00): 999, new\n");
  EXPECT_THAT(brief(inspect_kernel_log(evidence)), ElementsAre("fail xid cuda:1", "warn xid cuda:0"));
}

TEST_F(Health, ALogThatOpensButCannotBeReadIsNoPass) {
  root.write("dev/kmsg/makes-it-a-folder", "");
  EXPECT_THAT(brief(inspect_kernel_log(evidence)), ElementsAre("warn log-unread"));
}

TEST_F(Health, AcsRedirectionAndATranslatingIommuWarnOnBareMetal) {
  // An AER capability at 0x100 that leads to ACS at 0x140, whose control register is at 0x146.
  std::string config(4096, 0);
  config.replace(0x100, 4, std::string{0x01, 0x00, 0x01, 0x14});
  config.replace(0x140, 6, std::string{0x0d, 0x00, 0x01, 0x00, 0x5f, 0x00});
  root.write(port_folder(0) + "/config", config);
  root.write(gpu_folder(0) + "/iommu_group/type", "identity\n");
  EXPECT_THAT(brief(inspect_peer_settings(evidence)), ElementsAre("pass acs"));
  config[0x146] = 0x1d;
  root.write(port_folder(1) + "/config", config);
  root.write(gpu_folder(0) + "/iommu_group/type", "DMA-FQ\n");
  EXPECT_THAT(brief(inspect_peer_settings(evidence)), ElementsAre("warn iommu cuda:0", "warn acs cuda:1"));
  evidence.is_virtual = true;
  EXPECT_THAT(inspect_peer_settings(evidence), IsEmpty());
}

TEST_F(Health, RdmaPortsWarnByThemselvesAndFailAgainstAMachineType) {
  EXPECT_THAT(inspect_rdma_ports(evidence), IsEmpty());
  add_port("mlx5_0", "4: ACTIVE", "400 Gb/sec (4X NDR)");
  EXPECT_THAT(brief(inspect_rdma_ports(evidence)), ElementsAre("pass port-state"));
  add_port("mlx5_1", "1: DOWN", "10 Gb/sec (4X SDR)");
  add_port("mlx5_2", "4: ACTIVE", "200 Gb/sec (2X NDR)");
  add_port("mlx5_3", "4: ACTIVE", "400 Gb/sec (4X NDR)", "12");
  evidence.known.machine = MachineType{.rdma_ports = 4, .rdma_gigabits = 400};
  EXPECT_THAT(brief(inspect_rdma_ports(evidence)),
              ElementsAre("warn port-down mlx5_1/1", "warn port-slow mlx5_2/1", "warn port-errors mlx5_3/1",
                          "fail missing-port mlx5_1/1 mlx5_2/1"));
}

TEST_F(Health, ACardWithoutBridgesOrPartOfABoardIsNotFailedForItsNvlinks) {
  evidence.known = load_known_hardware();
  for (Gpu& gpu : evidence.inventory.gpus) {
    gpu.model = "NVIDIA A100 80GB PCIe";
    gpu.nvlinks_down = 12;
  }
  EXPECT_THAT(inspect_nvlinks(evidence), IsEmpty());
  for (Gpu& gpu : evidence.inventory.gpus) gpu.model = "NVIDIA A100-SXM4-80GB";
  EXPECT_THAT(brief(inspect_nvlinks(evidence)),
              ElementsAre("warn nvlink-down cuda:0", "warn nvlink-down cuda:1"));
}

TEST_F(Health, XgmiLinksComeFromTheKernelsOwnTopology) {
  const std::string nodes = "sys/class/kfd/kfd/topology/nodes/";
  root.write(nodes + "0/properties", "location_id 0\ndomain 0\n");
  root.write(nodes + "1/properties", "location_id 15104\ndomain 0\n");
  root.write(nodes + "2/properties", "location_id 19200\ndomain 0\n");
  root.write(nodes + "1/io_links/0/properties",
             "type 11\nnode_to 2\nweight 15\nmin_bandwidth 50000\nmax_bandwidth 200000\n");
  const Graph graph = live_graph({}, evidence.inventory, root.path());
  EXPECT_EQ(graph.fabric, "XGMI");
  EXPECT_EQ(graph.links[0][1], 4U);
}

TEST(KnownHardware, ModelsMatchWholeAndAUsersEntryWins) {
  KnownHardware known = load_known_hardware();
  known.add("[[gpu]]\nnames = 'NVIDIA L4'\n[[gpu]]\nnames = ['NVIDIA H200']\nnvlinks = 16\n", "mine.toml");
  EXPECT_NE(known.model("NVIDIA L4"), nullptr);
  EXPECT_EQ(known.model("NVIDIA L40S"), nullptr);
  EXPECT_EQ(known.model("NVIDIA H200")->nvlinks, 16U);
  EXPECT_THAT(failure_of([&] { known.add("[[gpu]]\nnames = 'x'\nnvlink = 3", "mine.toml"); }),
              HasSubstr("mine.toml:3: unknown key 'nvlink'"));
}

TEST_F(Health, ALoneGpuWithASwitchLinkDownFails) {
  evidence.known = load_known_hardware();
  evidence.inventory.gpus.resize(1);
  Gpu& gpu = evidence.inventory.gpus[0];
  gpu.model = "NVIDIA H100 80GB HBM3";
  EXPECT_THAT(inspect_nvlinks(evidence), IsEmpty());
  for (unsigned port = 1; port < 18; ++port) gpu.nvlinks.push_back({port, true});
  EXPECT_THAT(brief(inspect_nvlinks(evidence)), ElementsAre("fail nvlink-down cuda:0"));
}

TEST_F(Health, AJobThatHasAllOfABoardIsHeldToAllOfItsLinks) {
  evidence.known = load_known_hardware();
  evidence.confined = true;
  evidence.inventory.gpus.assign(4, {.name = "cuda:0", .model = "NVIDIA H100 80GB HBM3", .uuid = "a"});
  evidence.bus.assign(8, {.kind = PciKind::nvidia_gpu});
  EXPECT_EQ(inspect_nvlinks(evidence).at(0).verdict, Verdict::warn);
  evidence.bus.resize(4);
  EXPECT_EQ(inspect_nvlinks(evidence).at(0).verdict, Verdict::fail);
}

}  // namespace
}  // namespace pitot
