#include "report/plans.hpp"

#include "codec/nullable.hpp"
#include "core/format.hpp"
#include "core/names.hpp"
#include "core/quantity.hpp"
#include "report/text_parts.hpp"

namespace pitot {
namespace {

std::optional<double> ratio_of(const Appraisal& appraisal) {
  if (!appraisal.costs || !appraisal.bound) return std::nullopt;
  const double cost = appraisal.mode == Mode::sync ? appraisal.costs->stepwise : appraisal.costs->fifo;
  return *appraisal.bound > 0 ? cost / *appraisal.bound : 1;
}

Json appraisal_json(const Plan& plan, const Network& network, const Appraisal& appraisal) {
  const auto cost = [&](auto Appraisal::Costs::* which) {
    return appraisal.costs ? Json(*appraisal.costs.*which) : Json();
  };
  Json json = {{"format", format_version},
               {"type", spelling(plan.type)},
               {"gpus", plan.gpus},
               {"root", plan.type == Movement::all2all ? Json() : Json(plan.root)},
               {"steps", plan.steps()},
               {"chunks", plan.chunks},
               {"copies", appraisal.copies},
               {"cost", cost(&Appraisal::Costs::fifo)},
               {"bound", or_null(appraisal.bound)},
               {"ratio", or_null(ratio_of(appraisal))},
               {"stepwise", cost(&Appraisal::Costs::stepwise)},
               {"pipelined", cost(&Appraisal::Costs::pipelined)},
               {"busiest", cost(&Appraisal::Costs::busiest)},
               {"relayed", appraisal.relayed},
               {"relay_buffer", appraisal.relay_buffer},
               {"link_rate", network.link_rate.per_second},
               {"copy_cost", network.copy_cost.count()},
               {"unlinked", appraisal.unlinked},
               {"predictions", Json::array()},
               {"notes", appraisal.notes}};
  for (const auto& [size, async, sync] : appraisal.predictions)
    json["predictions"].push_back({{"size", size.count}, {"async", async.count()}, {"sync", sync.count()}});
  return json;
}

// A row for each size.
void write_rows(const Json& json, const Sink& sink) {
  Words names;
  Words cells;
  for (const auto& [name, value] : json.items()) {
    if (value.is_structured() || name == "format") continue;
    names.push_back(name);
    cells.push_back(value.is_string() ? value.get<std::string>() : (value.is_null() ? "" : value.dump()));
  }
  names.insert(names.end(), {"size", "async", "sync"});
  sink(csv_row(names));
  for (const Json& prediction :
       json["predictions"].empty() ? Json::array({Json::object()}) : json["predictions"]) {
    Words row = cells;
    for (const Json& value : prediction) row.push_back(value.dump());
    row.resize(names.size());
    sink(csv_row(row));
  }
}

void write_predictions(const Network& network, const Appraisal& appraisal, const Style& style,
                       const Sink& sink) {
  constexpr auto right = Table::Align::right;
  Table table({{"size in all", right}, {"async", right}, {"", right}, {"sync", right}, {"", right}});
  for (const auto& [size, async, sync] : appraisal.predictions) {
    Words cells{size_text(size)};
    for (const Seconds time : {async, sync})
      cells.insert(cells.end(), {measure_text(time.count(), units::time),
                                 time > 0s ? measure_text((size / time).per_second, units::rate) : ""});
    table.add_row(std::move(cells));
  }
  sink(formatted("\nPredicted, at {} a link and {} to queue a copy:\n",
                 measure_text(network.link_rate.per_second, units::rate),
                 measure_text(network.copy_cost.count(), units::time)));
  table.write(style, sink);
}

}  // namespace

void write_appraisal(const Plan& plan, const Network& network, const Appraisal& appraisal,
                     const Format& format, const Style& style, const Sink& sink) {
  if (format.write != write_text) {
    const Json json = appraisal_json(plan, network, appraisal);
    if (format.write == write_csv) write_rows(json, sink);
    if (format.write != write_csv) sink(json_line(json) + "\n");
    return;
  }
  const auto line = [&](const char* label, const std::string& text) { sink(labelled(style, label, text)); };
  line("Plan", formatted("{} among {}{}, in {} and {}; every piece arrives once", spelling(plan.type),
                         counted(plan.gpus, "GPU"),
                         plan.type == Movement::all2all ? "" : formatted(" with the root {}", plan.root),
                         counted(plan.steps(), "step"), counted(plan.chunks, "chunk")));
  if (appraisal.costs) {
    line("Cost",
         formatted("{:.4f} times what {} takes over one link; {:.4f} with a barrier after each step",
                   appraisal.costs->fifo, plan.type == Movement::broadcast ? "the message" : "a share",
                   appraisal.costs->stepwise));
  } else {
    line("Cost", formatted("not known: it uses {} that the topology does not join, such as GPU {} to GPU {}",
                           counted(appraisal.unlinked.size(), "pair"), appraisal.unlinked[0].first,
                           appraisal.unlinked[0].second));
  }
  if (appraisal.bound)
    line("Bound", formatted("{:.4f}, which no plan over these links can beat", *appraisal.bound));
  if (const std::optional<double> ratio = ratio_of(appraisal))
    line("Ratio", formatted("{:.3f}{}{}", *ratio, appraisal.mode == Mode::sync ? " with the barriers" : "",
                            *ratio < 1.0005 ? ": optimal" : ""));
  if (appraisal.costs && appraisal.copies > 0)
    line("Busiest", formatted("{}, for {:.4f}", appraisal.costs->busiest, appraisal.costs->pipelined));
  line("Copies", std::to_string(appraisal.copies));
  line("Relays", appraisal.relayed == 0
                     ? "no memory"
                     : formatted("{:.2f} shares of memory on a GPU at most; {:.2f} if none were reused",
                                 appraisal.relay_buffer, appraisal.relayed));
  for (const std::string& note : appraisal.notes) line("Note", note);
  if (!appraisal.predictions.empty()) write_predictions(network, appraisal, style, sink);
}

}  // namespace pitot
