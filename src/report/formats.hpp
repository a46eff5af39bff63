// The forms in which a run can be written out.
#pragma once

#include <string>
#include <string_view>

#include "core/run.hpp"
#include "report/layout.hpp"

namespace pitot {

struct Report {
  const Run& run;
  const Judgement& judgement;
  Style style;
};

struct Format {
  const char* name;
  const char* extension;
  void (*write)(const Report&, const Sink&);
};

// Both throw a UsageError that suggests the nearest.
const Format& format_named(std::string_view name);
const Format& format_of_file(const std::string& path);

void write_text(const Report& report, const Sink& sink);
void write_csv(const Report& report, const Sink& sink);

// A row of RFC 4180, in which no cell can be taken for a formula by a spreadsheet.
std::string csv_row(const Words& cells);

}  // namespace pitot
