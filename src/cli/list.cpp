// pitot list [BENCHMARK | SUITE]
#include <unistd.h>

#include "cli/terminal.hpp"
#include "cli/verbs.hpp"
#include "core/format.hpp"
#include "core/names.hpp"
#include "report/listing.hpp"
#include "suite/shipped.hpp"

namespace pitot {
namespace {

constexpr std::size_t name_width = 18;

std::string entry(const std::string& name, const std::string& text) {
  return wrapped(formatted("  {:{}}", name, name_width - 2), name_width, text);
}

std::string parameter_text(const Parameter& parameter) {
  Words takes = parameter.choices;
  if (parameter.type == Type::flag) takes = {"true", "false"};
  if (parameter.type != Type::flag && parameter.type != Type::choice)
    takes.insert(takes.begin(), "a " + spelling(parameter.type));
  const std::string fallback = parameter.fallback ? value_text(*parameter.fallback) : parameter.automatic;
  return formatted(
      "{} [{}{}{}]", parameter.summary, join(takes, " | "), fallback.empty() ? "" : "; default " + fallback,
      parameter.tuned.empty()
          ? ""
          : (parameter.role == Role::workload ? "; tuned for " : "; tuned over ") + parameter.tuned);
}

std::string benchmark_text(const Declaration& declaration, const Style& style) {
  std::string text = formatted("{}: {}\n\n{}\n", style.bold(declaration.name), declaration.summary,
                               style.bold("Parameters"));
  for (const Parameter& parameter : declaration.parameters)
    text += entry(parameter.name, parameter_text(parameter));
  text += "\n" + style.bold("Metrics") + "\n";
  for (const Metric& metric : declaration.metrics) {
    text += entry(metric.name, metric.summary + (metric.unit == "1" ? "" : " [" + metric.unit + "]"));
  }
  return text +
         "\nValues: 1M, a list 8,32, a doubling range 128K..16M, with a factor 8..1Gx4, or a step "
         "64M..1G+64M.\n";
}

std::string overview_text(const Catalogue& catalogue, const Style& style) {
  std::string text = style.bold("Benchmarks") + ", for `pitot run`\n";
  for (const Benchmark& benchmark : catalogue)
    text += entry(benchmark.declaration.name, benchmark.declaration.summary);
  text += "\n" + style.bold("Suites") + ", for `pitot check`\n";
  for (const std::string& name : names_of(shipped_suites()))
    text += entry(name, load_suite(name, catalogue).description);
  return text + "\n`pitot list NAME` shows a benchmark's parameters, or a suite's text.\n";
}

std::vector<Record> parameter_records(const std::vector<Declaration>& declarations) {
  std::vector<Record> records;
  for (const Declaration& declaration : declarations) {
    for (const Parameter& parameter : declaration.parameters) {
      records.push_back({{"benchmark", declaration.name},
                         {"parameter", parameter.name},
                         {"type", spelling(parameter.type)},
                         {"default", parameter.fallback.value_or(std::string())},
                         {"summary", parameter.summary}});
    }
  }
  return records;
}

}  // namespace

Outcome perform_list(const Options& options, const Catalogue& catalogue) {
  const std::span<const ShippedSuite> suites = shipped_suites();
  const std::string wanted = options.words.empty() ? "" : options.words.front();
  Words names = names_of(suites);
  std::vector<Declaration> declarations;
  for (const Benchmark& benchmark : catalogue) {
    names.push_back(benchmark.declaration.name);
    if (wanted.empty() || wanted == names.back()) declarations.push_back(benchmark.declaration);
  }
  const Style style = style_of(STDOUT_FILENO);
  if (declarations.empty()) {
    const ShippedSuite* suite = find_named(suites, wanted);
    if (suite == nullptr)
      throw UsageError("there is no benchmark or suite " + in_quotes(wanted), suggest(wanted, names));
    print_result(std::string(suite->text));
  } else if (options.format->write == write_text) {
    print_result(wanted.empty() ? overview_text(catalogue, style)
                                : benchmark_text(declarations.front(), style));
  } else if (options.format->write == write_csv) {
    print_result(
        [&](const Sink& sink) { write_records("", parameter_records(declarations), *options.format, sink); });
  } else {
    print_result([&](const Sink& sink) { write_declarations(declarations, names_of(suites), sink); });
  }
  return Outcome::passed;
}

}  // namespace pitot
