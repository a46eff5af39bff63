// Whether every GPU is there, has a driver, and is fit and free to be measured.
#include <algorithm>
#include <bit>

#include "core/format.hpp"
#include "health/health.hpp"

namespace pitot {
namespace {

Finding hidden(const std::string& subject) {
  return {Verdict::inconclusive,
          {subject},
          {"gpu-hidden", "it is hidden from this job, so it was not measured",
           "Check the node from a job that has all of its GPUs."}};
}

// For a GPU that the bus has, and that cannot be measured here. `known` says that a management library sees
// it.
Finding explain_absence(const Evidence& evidence, const std::string& pci, const PciDevice* device,
                        bool known) {
  const bool amd = device != nullptr && device->kind == PciKind::amd_gpu;
  const Driver* found = find_named(evidence.inventory.drivers, amd ? "hip" : "cuda");
  const Driver driver = found != nullptr ? *found : Driver{.built = true};
  const std::string bound = device != nullptr ? device->driver : "nvidia";
  const bool has_its_driver = bound == (amd ? "amdgpu" : "nvidia");
  const bool works = driver.problem.message.empty();
  if (bound == "vfio-pci" ||
      (has_its_driver && ((evidence.confined && !known) || (evidence.gpus_chosen && works))))
    return hidden(pci);
  if (known && works && std::ranges::any_of(evidence.inventory.gpus, &Gpu::mig)) {
    return {Verdict::inconclusive,
            {pci},
            {"gpu-hidden", "CUDA hides it while another GPU is in MIG mode, so it was not measured",
             "Check the node with MIG off."}};
  }
  if (has_its_driver && !driver.built) {
    return {Verdict::inconclusive,
            {pci},
            {"no-module", "it was not measured: " + driver.problem.message, driver.problem.remedy}};
  }
  if (has_its_driver && works && driver.devices > 0) {
    return {Verdict::fail,
            {pci},
            {"missing-gpu", "this GPU is on the PCI bus, but the driver does not offer it",
             "Look in dmesg for Xid 79 or a failed start. Power the node off and on; if it stays away, "
             "return it."}};
  }
  const std::string why =
      !has_its_driver ? (bound.empty() ? "no kernel driver is bound to it" : "it is bound to " + bound)
                      : (works ? "the driver offers no device" : driver.problem.message);
  return {Verdict::fail,
          {pci},
          {"no-driver", "this GPU has no working driver: " + why,
           has_its_driver && !works
               ? driver.problem.remedy
               : "Install the vendor's driver, and look in dmesg for why it does not start."}};
}

Findings count_gpus(const Evidence& evidence, std::size_t present) {
  if (evidence.expected_gpus && present != *evidence.expected_gpus) {
    const bool too_few = present < *evidence.expected_gpus;
    return {{too_few ? Verdict::fail : Verdict::warn,
             {},
             {too_few ? "missing-gpu" : "extra-gpu",
              formatted("this machine has {}, and should have {}", counted(present, "GPU"),
                        *evidence.expected_gpus),
              too_few ? "`pitot topo` shows those that are there. Look in dmesg and the firmware's log for "
                        "the others."
                      : "See that this is the machine that was meant."}}};
  }
  // NVSwitch boards hold 8 or 16 GPUs, and clouds rent them out in halves and quarters.
  const std::vector<Gpu> gpus = evidence.gpus();
  if (evidence.expected_gpus || evidence.confined || std::has_single_bit(present) ||
      std::ranges::none_of(gpus, links_to_switch))
    return {};
  return {
      {Verdict::fail,
       {},
       {"missing-gpu",
        formatted("this machine has {} on a board with NVSwitch, which holds {}", counted(present, "GPU"),
                  std::bit_ceil(present)),
        "Look in dmesg and the firmware's log for the others. If it was ordered so, give --expect-gpus."}}};
}

}  // namespace

Findings inspect_gpu_presence(const Evidence& evidence) {
  if (const Problem& failure = evidence.inventory.failure; !failure.message.empty()) {
    const bool fault = failure.kind == kinds::crash || failure.kind == kinds::hang;
    return {{fault ? Verdict::fail : Verdict::inconclusive,
             {},
             {failure.kind, "the GPU drivers could not be asked: " + failure.message, failure.remedy}}};
  }
  const std::vector<Gpu> gpus = evidence.gpus();
  Findings findings;
  std::size_t present = gpus.size();
  for (const Gpu& gpu : gpus) {
    if (!gpu.name.empty() || gpu.mig) continue;
    const auto device = std::ranges::find(evidence.bus, gpu.pci, &PciDevice::address);
    findings.push_back(
        explain_absence(evidence, gpu.pci, device == evidence.bus.end() ? nullptr : &*device, true));
  }
  // Without addresses, as from some OpenCL drivers, the bus cannot be matched with what is offered.
  const bool can_match = std::ranges::count(gpus, "", &Gpu::pci) == 0;
  for (const PciDevice& device : evidence.bus) {
    if (!can_match || !device.is_gpu() || std::ranges::count(gpus, device.address, &Gpu::pci) > 0) continue;
    findings.push_back(explain_absence(evidence, device.address, &device, false));
    ++present;
  }
  for (Finding& finding : count_gpus(evidence, present)) findings.push_back(std::move(finding));
  if (present == 0) return findings;
  return or_pass(
      findings, "gpu-count",
      counted(present, "GPU") + (evidence.expected_gpus ? ", as expected" : " with a working driver"));
}

Findings inspect_gpu_state(const Evidence& evidence) {
  Findings findings;
  const Words wanted = evidence.known.machine ? evidence.known.machine->gpu_names : Words{};
  bool any_managed = false;
  for (const Gpu& gpu : evidence.gpus()) {
    const auto add = [&](Verdict verdict, const char* kind, const std::string& message, const char* remedy) {
      findings.push_back({verdict, {gpu.label()}, {kind, message, remedy}});
    };
    any_managed = any_managed || !gpu.uuid.empty();
    if (!wanted.empty() && !contains(wanted, gpu.model)) {
      add(Verdict::fail, "wrong-model",
          formatted("the model is {}, and should be {}", gpu.model, join(wanted, " or ")),
          "Check the order, or the --machine type.");
    }
    if (gpu.remap_failed)
      add(Verdict::fail, "remap-failed", "it has run out of spare memory rows", "Return it.");
    if (gpu.remap_pending) {
      add(Verdict::fail, "remap-pending", "it has faulty memory that is not yet taken out of use",
          "Reset it (nvidia-smi -r) or reboot, and check again.");
    }
    // A GPU without links to a switch has nothing to register with.
    if (!gpu.fabric_trouble.empty() && links_to_switch(gpu) + gpu.nvlinks_down > 0 && !gpu.mig) {
      add(links_to_switch(gpu) > 0 ? Verdict::fail : Verdict::warn, "fabric-down",
          "the fabric manager " + gpu.fabric_trouble,
          "Start nvidia-fabricmanager, of the same version as the driver, and read its log.");
    }
    if (gpu.mig)
      add(Verdict::inconclusive, "gpu-mig", "it is in MIG mode, so it was not measured",
          "Check it with MIG off.");
    if (gpu.processes > 0)
      add(Verdict::inconclusive, "gpu-busy", "another program is using it, so it was not measured",
          "Check it when it is idle.");
  }
  return any_managed ? or_pass(findings, "gpu-state", "no row remap pending") : findings;
}

}  // namespace pitot
