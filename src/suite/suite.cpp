#include "suite/suite.hpp"

#include <toml++/toml.h>

#include <algorithm>

#include "core/format.hpp"
#include "core/grammar.hpp"
#include "core/quantity.hpp"

namespace pitot {
namespace {

class SuiteReader {
 public:
  SuiteReader(const std::string& source, const Catalogue& catalogue)
      : source_(source), catalogue_(catalogue) {}

  Suite read(const toml::table& root) const {
    allow_keys(root, {"description", "budget", "check"});
    Suite suite{.description = field(root, "description", as_text).value_or(""),
                .budget = field(root, "budget", as_budget)};
    if (const toml::node* checks = root.get("check")) {
      for (const toml::table* check : tables(*checks, "check")) suite.checks.push_back(read_check(*check));
    }
    if (suite.checks.empty()) {
      throw UsageError(source_ + ": the suite checks nothing",
                       "Add a [[check]] table. `pitot list node` shows some.");
    }
    return suite;
  }

 private:
  static std::string as_text(const std::string& text) { return text; }
  static bool as_flag(const std::string& text) {
    return std::get<bool>(parse_items(flag("it", true, ""), {text})[0]);
  }
  static Seconds as_budget(const std::string& text) {
    const Seconds budget = parse_duration(text);
    if (budget == 0s) throw UsageError("a budget of 0 measures nothing", "Write it like \"45s\".");
    return budget;
  }

  UsageError error_at(const toml::source_region& where, const UsageError& error) const {
    return error.at(formatted("{}:{}", source_, where.begin.line));
  }

  // Runs `read`, and adds the line to an error from it.
  template <typename Read>
  auto at(const toml::source_region& where, Read read) const -> decltype(read()) {
    try {
      return read();
    } catch (const UsageError& error) {
      throw error_at(where, error);
    }
  }

  // Numbers and booleans are taken as they would be typed, so that one grammar serves files and arguments.
  static std::string scalar(const toml::node& node) {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
    if (const auto* real = node.as_floating_point()) return formatted("{}", real->get());
    if (const auto* truth = node.as_boolean()) return value_text(truth->get());
    throw UsageError("a text, a number, true or false belongs here");
  }

  template <typename Parse>
  auto field(const toml::table& table, const std::string& key, Parse parse) const
      -> std::optional<decltype(parse(std::string()))> {
    const toml::node* node = table.get(key);
    if (node == nullptr) return std::nullopt;
    try {
      return parse(scalar(*node));
    } catch (const UsageError& error) {
      throw error_at(node->source(), error.at(key));
    }
  }

  void allow_keys(const toml::table& table, const Words& known) const {
    for (const auto& [key, value] : table) {
      if (contains(known, key.str())) continue;
      throw error_at(key.source(),
                     UsageError("unknown key " + in_quotes(key.str()), suggest(key.str(), known)));
    }
  }

  const toml::table& table(const toml::node& node, std::string_view name) const {
    if (const toml::table* found = node.as_table()) return *found;
    throw error_at(node.source(), UsageError(formatted("{} must be a table", in_quotes(name)),
                                             "`pitot list node` shows how a suite is laid out."));
  }

  // One table, or an array of them.
  std::vector<const toml::table*> tables(const toml::node& node, std::string_view name) const {
    if (!node.is_array()) return {&table(node, name)};
    std::vector<const toml::table*> found;
    for (const toml::node& item : *node.as_array()) found.push_back(&table(item, name));
    return found;
  }

  static Values read_values(const Parameter& parameter, const toml::node& node) {
    if (!node.is_array() && parameter.type != Type::path) return parse_values(parameter, scalar(node));
    if (!node.is_array()) return parse_items(parameter, {scalar(node)});
    Words items;
    for (const toml::node& item : *node.as_array()) items.push_back(scalar(item));
    return parse_items(parameter, items);
  }

  Limit read_limit(const toml::table& rules, const Declaration& declaration, const Metric& metric) const {
    allow_keys(rules, {"min", "max", "share", "peers", "across", "advisory", "remedy"});
    const auto as_measure = [&](const std::string& text) {
      // `min = 6` meant as GB/s would let any disk pass.
      if (metric.unit == units::rate && real_number(text).value_or(1e6) < 1e6) {
        throw UsageError(text + " would be bytes a second",
                         formatted("Give the unit, as in \"{} GB/s\".", text));
      }
      return parse_measure(text, metric.unit);
    };
    const auto as_parameter = [&](const std::string& text) { return declaration.parameter(text).name; };
    Limit limit{.metric = metric.name,
                .minimum = field(rules, "min", as_measure),
                .maximum = field(rules, "max", as_measure),
                .share = field(rules, "share", parse_share),
                .peers = field(rules, "peers", parse_share),
                .across = field(rules, "across", as_parameter).value_or(""),
                .advisory = field(rules, "advisory", as_flag).value_or(false),
                .remedy = field(rules, "remedy", as_text).value_or("")};
    at(rules.source(), [&] { check_limit(limit); });
    return limit;
  }

  static void check_limit(const Limit& limit) {
    if (!limit.minimum && !limit.maximum && !limit.share && !limit.peers) {
      throw UsageError("this limit has no rule", "Give it min, max, share or peers.");
    }
    if (limit.minimum && limit.maximum && *limit.minimum > *limit.maximum) {
      throw UsageError("min is above max, so nothing can pass", "Swap them.");
    }
    if (limit.peers.has_value() == limit.across.empty()) {
      throw UsageError("peers and across go together",
                       "Write both, as in peers = \"10%\", across = \"node\".");
    }
  }

  Request read_check(const toml::table& check) const {
    allow_keys(check, {"name", "benchmark", "values", "limits", "required", "needs"});
    const auto benchmark =
        field(check, "benchmark", [&](const std::string& name) { return &find_benchmark(catalogue_, name); });
    if (!benchmark) {
      throw error_at(check.source(),
                     UsageError("this check names no benchmark", "Add a line such as benchmark = \"io\"."));
    }
    const auto as_condition = [](const std::string& name) {
      if (contains(condition_names(), name)) return name;
      throw UsageError("unknown condition " + in_quotes(name), suggest(name, condition_names()));
    };
    Request request{.benchmark = *benchmark,
                    .name = field(check, "name", as_text).value_or(""),
                    .origin = formatted("{}:{}", source_, check.source().begin.line),
                    .required = field(check, "required", as_flag).value_or(true),
                    .needs = field(check, "needs", as_condition).value_or("")};

    const Declaration& declaration = request.benchmark->declaration;
    const toml::table none;
    for (const auto& entry : check.contains("values") ? table(*check.get("values"), "values") : none) {
      const Parameter& parameter =
          *at(entry.first.source(), [&] { return &declaration.parameter(entry.first.str()); });
      request.values.set(parameter.name,
                         at(entry.second.source(), [&] { return read_values(parameter, entry.second); }));
    }
    for (const auto& entry : check.contains("limits") ? table(*check.get("limits"), "limits") : none) {
      const std::size_t metric =
          at(entry.first.source(), [&] { return declaration.metric_index(entry.first.str()); });
      for (const toml::table* rules : tables(entry.second, entry.first.str())) {
        request.limits.push_back(read_limit(*rules, declaration, declaration.metrics[metric]));
      }
    }
    std::ranges::stable_sort(request.limits, {},
                             [&](const Limit& limit) { return declaration.metric_index(limit.metric); });
    return request;
  }

  const std::string& source_;
  const Catalogue& catalogue_;
};

}  // namespace

Suite parse_suite(std::string_view text, const std::string& source, const Catalogue& catalogue) {
  try {
    return SuiteReader(source, catalogue).read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw UsageError(
        formatted("{}:{}: {}", source, error.source().begin.line, error.description()),
        "A suite is TOML. Sizes, rates and other words need straight quotes, as in block = \"1M\".");
  }
}

}  // namespace pitot
