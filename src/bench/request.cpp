#include "bench/request.hpp"

namespace pitot {
namespace {

const char* lack_of_gpus(Surroundings& around, std::size_t least) {
  const Inventory& inventory = around.inventory();
  if (inventory.usable().size() >= least) return nullptr;
  if (inventory.gpus.size() > inventory.usable().size()) return "too few GPUs are free to be measured";
  if (inventory.gpus.empty() || inventory.gpus.front().is_cpu) return "no GPU was found";
  return "there is one GPU";
}

struct Condition {
  const char* name;
  const char* (*lack)(Surroundings&);  // Null if it holds.
};

constexpr Condition conditions[] = {
    {"numa",
     [](Surroundings& around) {
       return around.host.working_nodes().size() > 1 ? nullptr : "there is one NUMA node";
     }},
    {"gpu", [](Surroundings& around) { return lack_of_gpus(around, 1); }},
    {"gpus", [](Surroundings& around) { return lack_of_gpus(around, 2); }},
};

}  // namespace

Words condition_names() { return names_of(conditions); }

std::optional<Problem> unmet_condition(const std::string& name, Surroundings& around) {
  const Condition* condition = find_named(conditions, name);
  const char* lack = condition != nullptr ? condition->lack(around) : nullptr;
  if (lack == nullptr) return std::nullopt;
  return Problem{kinds::absent, lack, "`pitot doctor` says why."};
}

}  // namespace pitot
