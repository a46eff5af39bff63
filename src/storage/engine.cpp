#include "storage/engine.hpp"

#include <unistd.h>

#include "core/format.hpp"
#include "core/text.hpp"
#include "system/errors.hpp"

namespace pitot {

void flush_file(int fd) {
  if (::fdatasync(fd) != 0) throw system_failure("cannot make the written data durable");
}

std::optional<Problem> engine_obstacle(const EngineKind& kind) {
  const OpenedEngine trial = kind.open({});
  if (trial || trial.problem().kind != kinds::absent) return std::nullopt;
  return trial.problem();
}

EngineChoice choose_engine(const std::string& wanted) {
  const EngineKind* kind = find_named(engine_kinds, wanted);
  const std::optional<Problem> obstacle = engine_obstacle(*kind);
  if (!obstacle) return {*kind};
  ++kind;
  while (engine_obstacle(*kind)) ++kind;
  return {*kind, Problem{"engine-fallback", formatted("{}, so {} ran instead", obstacle->message, kind->name),
                         obstacle->remedy}};
}

}  // namespace pitot
