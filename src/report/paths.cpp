// The table of a check.
#include "core/format.hpp"
#include "core/names.hpp"
#include "core/quantity.hpp"
#include "report/text_parts.hpp"
#include "stats/estimate.hpp"

namespace pitot {
namespace {

Words measured_row(const Run& run, const Result& result, const Ruling& ruling) {
  const Sweep& sweep = run.sweep_of(result);
  const Metric& metric = sweep.declaration->metrics[sweep.main_metric()];
  const Estimate found = estimate(result.samples[sweep.main_metric()]);
  // A rate says what it is by its unit. A time could be any of several.
  const bool needs_name = sweep.main_metric() > 0 && metric.unit != units::frequency;
  return {run.name_of(result) + (needs_name ? " (" + metric.name + ")" : ""),
          found.trials > 0 ? measure_text(found.value, metric.unit) : "-",
          found.interval ? range_text(found.interval->low, found.interval->high, metric.unit) : "one trial",
          ruling.limit.empty() ? "none known" : ruling.limit,
          ruling.verdict ? spelling(*ruling.verdict) : "works"};
}

}  // namespace

void write_paths(const Report& report, const Sink& sink) {
  const Run& run = report.run;
  Table table({{"Path"}, {"Measured", Table::Align::right}, {"95% interval"}, {"Limit"}, {"Verdict"}});
  Words absent;
  for (std::size_t i = 0; i < run.results.size(); ++i) {
    const Result& result = run.results[i];
    const Ruling& ruling = report.judgement.rulings[i];
    if (result.ok()) {
      table.add_row(measured_row(run, result, ruling), ruling.verdict);
    } else if (result.status && !ruling.verdict) {
      absent.push_back(formatted("Not here: {} ({}).", run.name_of(result), result.problem.message));
    } else {
      const bool failed = ruling.verdict == Verdict::fail;
      table.add_row({run.name_of(result), "-", "", "", failed ? "fail" : "not measured"},
                    ruling.verdict.value_or(Verdict::inconclusive));
    }
  }
  sink("\n");
  table.write(report.style, sink);
  for (const std::string& line : absent) sink(report.style.faint(printable(line)) + "\n");
}

}  // namespace pitot
