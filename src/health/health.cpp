#include "health/health.hpp"

#include <algorithm>

#include "system/environment.hpp"
#include "topology/machine.hpp"

namespace pitot {

std::vector<Gpu> Evidence::gpus() const {
  std::vector<Gpu> real = inventory.gpus;
  std::erase_if(real, [](const Gpu& gpu) { return gpu.is_cpu; });
  return real;
}

std::string Evidence::label(const std::string& pci) const {
  const auto gpu = std::ranges::find(inventory.gpus, pci, &Gpu::pci);
  return gpu == inventory.gpus.end() ? pci : gpu->label();
}

Evidence gather_evidence(Inventory inventory, std::optional<unsigned> expected_gpus) {
  const Path root = system_root();
  const auto any_set = [](const Words& names) {
    return std::ranges::any_of(names,
                               [](const std::string& name) { return std::getenv(name.c_str()) != nullptr; });
  };
  Evidence evidence{
      .root = root,
      .inventory = std::move(inventory),
      .bus = read_pci_bus(root),
      .known = load_known_hardware(),
      .expected_gpus = expected_gpus,
      .is_virtual = links_are_hidden(),
      .confined = any_set({"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "KUBERNETES_SERVICE_HOST",
                           "NVIDIA_VISIBLE_DEVICES"}) ||
                  path_exists(root / ".dockerenv") || path_exists(root / "run/.containerenv"),
      .gpus_chosen = any_set({"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"})};
  if (!expected_gpus && evidence.known.machine && evidence.known.machine->gpus > 0)
    evidence.expected_gpus = evidence.known.machine->gpus;
  return evidence;
}

Findings inspect(const Evidence& evidence) {
  Findings all;
  for (const auto look : {inspect_gpu_presence, inspect_gpu_state, inspect_nvlinks, inspect_kernel_log,
                          inspect_peer_settings, inspect_rdma_ports}) {
    for (Finding& finding : look(evidence)) all.push_back(std::move(finding));
  }
  return all;
}

Findings inspect_again(const Findings& before, const Evidence& evidence) {
  Findings all = before;
  std::erase_if(all, [](const Finding& finding) { return finding.verdict == Verdict::pass; });
  for (Finding& now : inspect(evidence)) {
    const auto is_like = [&](const Finding& was) {
      return was.verdict == now.verdict && was.problem.kind == now.problem.kind && was.subject == now.subject;
    };
    const auto was = std::ranges::find_if(before, is_like);
    if (was != before.end() && now.verdict == Verdict::pass) all.push_back(*was);
    // The count was judged at the start, against what was then expected.
    const bool is_count = now.problem.kind == "missing-gpu" && now.subject.empty();
    if (was != before.end() || now.verdict != Verdict::fail || is_count) continue;
    now.problem.message = "after measuring, " + now.problem.message;
    all.push_back(std::move(now));
  }
  return all;
}

Findings or_pass(Findings findings, const std::string& kind, const std::string& all_well) {
  if (findings.empty()) findings.push_back({Verdict::pass, {}, {kind, all_well}});
  return findings;
}

}  // namespace pitot
