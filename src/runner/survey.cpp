#include "runner/survey.hpp"

#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "device/drivers.hpp"
#include "runner/protocol.hpp"
#include "system/child.hpp"

namespace pitot {

// Both ends are the same program, so this form is no contract.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bytes, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Problem, kind, message, remedy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PcieMode, generation, lanes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NvLink, port, to_switch, peer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gpu, name, model, pci, uuid, memory, cache, is_cpu, pcie, pcie_generation,
                                   nvlinks, nvlinks_down, mig, processes, remap_pending, remap_failed,
                                   fabric_trouble)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Driver, name, built, version, devices, problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Inventory, gpus, drivers, failure)

Inventory survey_gpus(bool every_driver) {
  Child worker("/proc/self/exe", {"pitot", worker_verb, survey_errand}, {});
  LineChannel channel(worker.socket());
  channel.send(every_driver ? "every" : "first");
  const auto answer = channel.receive(later(Clock::now(), driver_patience));
  const std::optional<int> status = worker.finish(answer || channel.closed() ? 2s : 0s);
  if (answer) return nlohmann::json::parse(*answer);
  Problem failure{kinds::hang, formatted("there was no answer within {}", rough_duration(driver_patience)),
                  "See whether nvidia-smi works, and look in dmesg."};
  if (channel.closed() && status) failure = untimely_end("the worker", *status);
  if (const std::string words = worker.last_words(); !words.empty()) failure.message += "; it said: " + words;
  return {.failure = failure};
}

void answer_survey(LineChannel& parent) {
  Drivers drivers;
  const nlohmann::json inventory = drivers.survey(parent.receive() == "every");
  parent.send(inventory.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace pitot
