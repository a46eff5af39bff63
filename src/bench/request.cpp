#include "bench/request.hpp"

namespace pitot {
namespace {

struct Condition {
  const char* name;
  bool (*holds)(Surroundings&);
  const char* otherwise;
};

constexpr Condition conditions[] = {
    {"numa", [](Surroundings& around) { return around.host.working_nodes().size() > 1; },
     "there is one NUMA node"},
};

}  // namespace

Words condition_names() { return names_of(conditions); }

std::optional<Problem> unmet_condition(const std::string& name, Surroundings& around) {
  const Condition* condition = find_named(conditions, name);
  if (condition == nullptr || condition->holds(around)) return std::nullopt;
  return Problem{kinds::absent, condition->otherwise};
}

}  // namespace pitot
