#include "core/result.hpp"

#include <algorithm>

namespace pitot {
namespace {

void raise(std::vector<Caution>& cautions, const Problem& problem) {
  auto found = std::find_if(cautions.begin(), cautions.end(), [&](const Caution& caution) {
    return caution.problem.kind == problem.kind && caution.problem.subject == problem.subject;
  });
  if (found == cautions.end()) found = cautions.insert(found, {problem, 0});
  ++found->trials;
}

}  // namespace

bool Result::faulty() const {
  return status == Status::failed &&
         contains({kinds::wrong_data, kinds::io_error, kinds::device_error, kinds::crash, kinds::hang},
                  problem.kind);
}

void Result::add(const Trial& trial, const Declaration& declaration) {
  if (faulty()) return;
  if (status == Status::failed && trial.status == Status::ok) raise(cautions, problem);
  status = trial.status;
  problem = trial.problem;
  took = trial.took;
  if (!trial.facts.empty()) facts = trial.facts;
  if (trial.status != Status::ok) return;

  samples.resize(declaration.metrics.size());
  for (const Reading& reading : trial.readings) {
    samples[declaration.metric_index(reading.name)].push_back(reading.value);
  }
  for (const Problem& caution : trial.cautions) raise(cautions, caution);
  if (trial.ceiling) ceiling = trial.ceiling;
  telemetry.insert(telemetry.end(), trial.telemetry.begin(), trial.telemetry.end());
}

}  // namespace pitot
