#include "report/formats.hpp"

#include "codec/document.hpp"
#include "core/format.hpp"

namespace pitot {
namespace {

constexpr Format formats[] = {
    {"table", ".txt", write_text},
    {"json", ".json",
     [](const Report& report, const Sink& sink) { write_document(report.run, report.judgement, sink); }},
    {"csv", ".csv", write_csv},
};

}  // namespace

const Format& format_named(std::string_view name) {
  if (const Format* format = find_named(formats, lower(name))) return *format;
  throw UsageError("there is no format " + in_quotes(name), suggest(name, names_of(formats)));
}

const Format& format_of_file(const std::string& path) {
  Words extensions;
  for (const Format& format : formats) {
    if (lower(path).ends_with(format.extension)) return format;
    extensions.emplace_back(format.extension);
  }
  throw UsageError(formatted("the extension of {} names no format", in_quotes(path)),
                   suggest("." + split(path, '.').back(), extensions));
}

}  // namespace pitot
