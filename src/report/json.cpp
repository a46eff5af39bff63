// One run is its document. Several are a list of those, after what was found among them.
#include <nlohmann/json.hpp>

#include "codec/document.hpp"
#include "codec/json.hpp"
#include "core/names.hpp"
#include "report/formats.hpp"

namespace pitot {

void write_json(const Dossier& dossier, const Sink& sink) {
  if (dossier.reports.size() == 1) {
    write_document(dossier.first().run, dossier.overall, sink);
    return;
  }
  Json head = {{"format", format_version},
               {"outcome", spelling(dossier.overall.outcome)},
               {"summary", dossier.overall.summary}};
  head.update(review_json(dossier.overall));
  head["findings"] = Json::array();
  for (const Finding& finding : findings_of(dossier)) head["findings"].push_back(finding_json(finding));
  std::string text = json_line(head);
  text.pop_back();
  sink(text + ",\n \"runs\": [\n");
  for (const Report& report : dossier.reports) {
    if (&report != &dossier.first()) sink(",\n");
    write_document(report.run, report.judgement, sink);
  }
  sink("]}\n");
}

}  // namespace pitot
