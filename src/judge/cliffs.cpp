#include "judge/cliffs.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "stats/estimate.hpp"

namespace pitot {
namespace {

// What is left after a fall that counts.
constexpr double cliff_share = 0.7;

// The point that differs from this one only in having the value before its own of `name`, if that is smaller.
std::optional<std::size_t> smaller_neighbour(const Point& point, const std::string& name) {
  std::size_t stride = 1;
  for (auto axis = point.axes().rbegin(); axis != point.axes().rend();
       stride *= axis->values.size(), ++axis) {
    const std::size_t place = point.index() / stride % axis->values.size();
    if (axis->name == name && place > 0 && axis->values[place - 1] < axis->values[place])
      return point.index() - stride;
  }
  return std::nullopt;
}

}  // namespace

void find_cliffs(const Run& run, Docket& docket) {
  for (std::size_t i = 0; i < run.results.size(); ++i) {
    const Result& result = run.results[i];
    const Declaration& declaration = *run.sweep_of(result).declaration;
    const auto neighbour = smaller_neighbour(run.point_of(result), declaration.rises_with);
    if (!neighbour || !result.ok()) continue;
    const Result& before = run.results[i - result.point + *neighbour];
    if (!before.ok()) continue;
    const Estimate was = estimate(before.samples[0]);
    const Estimate is = estimate(result.samples[0]);
    if (is.value > was.value * cliff_share ||
        (was.interval && is.interval && is.interval->high >= was.interval->low))
      continue;
    const Metric& metric = declaration.metrics[0];
    const auto place = [&](const Result& at) {
      return declaration.rises_with + "=" + value_text(run.point_of(at).at(declaration.rises_with));
    };
    docket.add(Verdict::warn, run, result,
               on_path(run, result,
                       {"cliff",
                        formatted("{} falls from {} at {} to {} at {}", metric.name,
                                  measure_text(was.value, metric.unit), place(before),
                                  measure_text(is.value, metric.unit), place(result)),
                        "Within one memory that is the end of a cache. Across a link, look at the IOMMU and "
                        "at huge pages."}));
  }
}

}  // namespace pitot
