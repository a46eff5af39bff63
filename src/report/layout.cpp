#include "report/layout.hpp"

#include <algorithm>
#include <array>

namespace pitot {
namespace {

std::string with_code(const Style& style, const char* code, const std::string& text) {
  return style.colour ? std::string("\x1b[") + code + "m" + text + "\x1b[0m" : text;
}

}  // namespace

std::string Style::bold(const std::string& text) const { return with_code(*this, "1", text); }
std::string Style::faint(const std::string& text) const { return with_code(*this, "2", text); }
std::string Style::tinted(Verdict verdict, const std::string& text) const {
  return with_code(*this, std::array{"1;32", "1;33", "1;35", "1;31"}.at(static_cast<std::size_t>(verdict)),
                   text);
}

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; }));
}

std::string wrapped(const std::string& lead, std::size_t indent, std::string_view text) {
  std::string result = lead;
  std::size_t column = indent;
  for (const std::string& word : split(printable(text), ' ')) {
    if (column > indent && column + 1 + width_of(word) > page_width) {
      result += "\n" + std::string(indent, ' ');
      column = indent;
    }
    if (column > indent) result += ' ';
    result += word;
    column += width_of(word) + (column > indent ? 1 : 0);
  }
  return result + "\n";
}

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()) {
  for (Column& column : columns_) {
    Words lines = split(column.heading, '\n');
    for (std::string& line : lines) line = printable(line);
    column.heading = join(lines, "\n");
  }
}

void Table::add_row(Words cells, std::optional<Verdict> verdict) {
  cells.resize(columns_.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i] = printable(cells[i]);
    if (cells[i].empty()) continue;
    if (widths_[i] == 0)
      widths_[i] = width_of(std::ranges::max(split(columns_[i].heading, '\n'), {}, width_of));
    widths_[i] = std::max(widths_[i], width_of(cells[i]));
  }
  rows_.push_back({std::move(cells), verdict});
}

std::string Table::line(const Row& row, const Style& style) const {
  std::string text;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (widths_[i] == 0) continue;
    const std::string padding(widths_[i] - width_of(row.cells[i]), ' ');
    const bool tint = row.verdict && i + 1 == columns_.size();
    const std::string cell = tint ? style.tinted(*row.verdict, row.cells[i]) : row.cells[i];
    text += (columns_[i].align == Align::left ? cell + padding : padding + cell) + "  ";
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

void Table::write(const Style& style, const Sink& sink) const {
  Row upper;
  Row lower;
  for (const Column& column : columns_) {
    const Words parts = split(column.heading, '\n');
    upper.cells.push_back(parts.size() > 1 ? parts.front() : "");
    lower.cells.push_back(parts.back());
  }
  for (const Row& heading : {upper, lower}) {
    if (const std::string text = line(heading, style); !text.empty()) sink(style.bold(text) + "\n");
  }
  for (const Row& row : rows_) sink(line(row, style) + "\n");
}

}  // namespace pitot
