#include "runner/planner.hpp"

#include "core/format.hpp"
#include "core/grammar.hpp"

namespace pitot {
namespace {

// A path that exists is one path, whatever commas it has.
Values values_from(const Parameter& parameter, const std::string& text) {
  if (parameter.type == Type::path && path_exists(text)) return parse_items(parameter, {text});
  return parse_values(parameter, text);
}

UsageError unknown_name(const std::vector<Request>& requests, const std::string& name) {
  Words known;
  Words benchmarks;
  for (const Request& request : requests) {
    const Declaration& declaration = request.benchmark->declaration;
    if (contains(benchmarks, declaration.name)) continue;
    benchmarks.push_back(declaration.name);
    for (const Parameter& parameter : declaration.parameters) {
      const bool qualified = name.find('.') != std::string::npos;
      const std::string spelt = qualified ? declaration.name + "." + parameter.name : parameter.name;
      if (!contains(known, spelt)) known.push_back(spelt);
    }
  }
  return UsageError(formatted("{} has no parameter {}", benchmarks.size() == 1 ? benchmarks[0] : "this suite",
                              in_quotes(name)),
                    suggest(name, known));
}

void assign(std::vector<Request>& requests, const std::string& name, const std::string& text) {
  bool taken = false;
  for (Request& request : requests) {
    const Declaration& declaration = request.benchmark->declaration;
    const std::string own = declaration.name + ".";
    const Parameter* parameter =
        find_named(declaration.parameters, name.starts_with(own) ? name.substr(own.size()) : name);
    if (parameter == nullptr) continue;
    request.values.set(parameter->name, values_from(*parameter, text));
    // To name a folder or a device is to ask for it.
    if (parameter->type == Type::path || parameter->type == Type::device) {
      request.required = true;
      request.origin.clear();
    }
    taken = true;
  }
  if (!taken) throw unknown_name(requests, name);
}

}  // namespace

void assign_values(std::vector<Request>& requests, const Words& assignments) {
  Words seen;
  for (const std::string& word : assignments) {
    const auto equals = word.find('=');
    if (equals == std::string::npos || equals == 0) {
      throw UsageError(formatted("{} is not of the form name=values", in_quotes(word)),
                       "Write it like block=1M or depth=8,32, with no spaces.");
    }
    const std::string name = word.substr(0, equals);
    if (contains(seen, name)) {
      throw UsageError(formatted("{} is given twice", in_quotes(name)),
                       formatted("For several values, write {}=A,B.", name));
    }
    seen.push_back(name);
    assign(requests, name, word.substr(equals + 1));
  }
}

void plan_sweeps(std::vector<Request> requests, Surroundings& around, Run& run) {
  std::size_t points = 0;
  for (const Request& request : requests) {
    const std::size_t own = combinations(request.values.axes(request.benchmark->declaration));
    refuse_too_many(own);
    refuse_too_many(points += own);
  }
  around.budget = run.allowance.budget.value_or(default_budget);
  if (run.allowance.budget && !run.allowance.elastic) around.points = points;

  for (Request& request : requests) {
    const Declaration& declaration = request.benchmark->declaration;
    const std::optional<Problem> absence = unmet_condition(request.needs, around);
    for (const Parameter& parameter : declaration.parameters) {
      if (parameter.fallback) request.values.set_default(parameter.name, *parameter.fallback);
    }
    try {
      if (!absence && request.benchmark->settle) request.benchmark->settle(request.values, around);
    } catch (const UsageError& error) {
      throw request.origin.empty() ? error : error.at(request.origin);
    }
    run.add_sweep({.name = request.name,
                   .declaration = std::make_shared<Declaration>(declaration),
                   .axes = std::make_shared<Axes>(absence ? Axes{} : request.values.axes(declaration)),
                   .limits = request.limits,
                   .required = request.required && !absence,
                   .absence = absence});
  }
}

}  // namespace pitot
