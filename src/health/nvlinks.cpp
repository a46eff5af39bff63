// Whether every NVLink that the hardware has is up.
#include <algorithm>

#include "core/format.hpp"
#include "health/health.hpp"

namespace pitot {

Findings inspect_nvlinks(const Evidence& evidence) {
  std::vector<Gpu> gpus = evidence.gpus();
  std::erase_if(gpus, [](const Gpu& gpu) { return gpu.uuid.empty() || gpu.mig; });
  // A board is wired in full. A part of one, as a cloud rents it, has links that lead to GPUs that are not
  // here.
  const auto on_bus = static_cast<std::size_t>(std::ranges::count_if(evidence.bus, &PciDevice::is_gpu));
  const bool sees_all = !evidence.is_virtual && (!evidence.confined || gpus.size() == on_bus);
  const bool whole_board = evidence.known.machine || gpus.size() >= (sees_all ? 4U : 8U);

  Findings findings;
  std::size_t up = 0;
  for (const Gpu& gpu : gpus) {
    const GpuModel* model = evidence.known.model(gpu.model);
    const std::size_t wired = model != nullptr ? model->nvlinks : 0;
    const std::size_t has = gpu.nvlinks.size();
    up += has;
    // Where the model does not say, a card with none up has no bridge, and one with some up should have all.
    const std::size_t expected = wired > 0 ? wired : (has > 0 ? has + gpu.nvlinks_down : 0);
    if (has >= expected || (gpus.size() == 1 && !evidence.known.machine && links_to_switch(gpu) == 0))
      continue;

    Words ports;
    for (unsigned port = 0; port < expected; ++port) {
      if (std::ranges::count(gpu.nvlinks, port, &NvLink::port) == 0) ports.push_back(std::to_string(port));
    }
    const bool certain = wired > 0 && (whole_board || links_to_switch(gpu) > 0);
    findings.push_back(
        {certain ? Verdict::fail : Verdict::warn,
         {gpu.label()},
         {"nvlink-down",
          has == 0 ? formatted("all {} of its NVLinks are down", expected)
                   : formatted("only {} of its {} NVLinks are up (down: {})", has, expected, join(ports)),
          certain
              ? "Look in dmesg for Xid 74 and in the fabric manager's log. Reset the GPUs; if it stays down, "
                "return the board."
              : "That is normal for part of a larger machine, or for a card without all of its bridges."}});
  }
  // Two GPUs that each lack one direct link lack the one between them.
  const auto lacks_one = [&](const Finding& finding) {
    const Gpu& gpu = *std::ranges::find(gpus, finding.subject[0], &Gpu::label);
    return gpu.nvlinks_down == 1 && links_to_switch(gpu) == 0;
  };
  if (findings.size() == 2 && std::ranges::all_of(findings, lacks_one)) {
    findings[0].subject.push_back(findings[1].subject[0]);
    findings[0].problem.message = "an NVLink between these two is down";
    findings.pop_back();
  }
  return up > 0 ? or_pass(findings, "nvlink-state", formatted("all {} NVLink ports up", up)) : findings;
}

}  // namespace pitot
