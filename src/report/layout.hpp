// Text laid out for a terminal. Whatever is passed in is made printable first.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/judgement.hpp"

namespace pitot {

inline constexpr std::size_t page_width = 100;

struct Style {
  bool colour = false;

  std::string bold(const std::string& text) const;
  std::string faint(const std::string& text) const;
  std::string tinted(Verdict verdict, const std::string& text) const;
};

// In characters, not bytes.
std::size_t width_of(std::string_view text);

// `text` broken into lines that fit the page, each ended. The first begins with `lead`, which is taken to be
// `indent` wide, and the others with that many spaces.
std::string wrapped(const std::string& lead, std::size_t indent, std::string_view text);

class Table {
 public:
  enum class Align { left, right };
  struct Column {
    std::string heading;  // A newline gives it two lines.
    Align align = Align::left;
  };

  explicit Table(std::vector<Column> columns);

  // With a verdict, the row's last cell takes its colour.
  void add_row(Words cells, std::optional<Verdict> verdict = std::nullopt);
  // Leaves out columns that are empty in every row.
  void write(const Style& style, const Sink& sink) const;

 private:
  struct Row {
    Words cells;
    std::optional<Verdict> verdict;
  };

  std::string line(const Row& row, const Style& style) const;

  std::vector<Column> columns_;
  std::vector<std::size_t> widths_;
  std::vector<Row> rows_;
};

}  // namespace pitot
