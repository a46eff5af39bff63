// Values, points and trials.
#include <nlohmann/json.hpp>

#include "codec/json.hpp"
#include "core/names.hpp"

namespace pitot {

std::string json_line(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json value_json(const Value& value) {
  struct Encoding {
    Json operator()(bool flag) const { return flag; }
    Json operator()(Count count) const { return count; }
    Json operator()(Bytes size) const { return size.count; }
    Json operator()(Seconds time) const { return time.count(); }
    Json operator()(const std::string& word) const { return word; }
  };
  return std::visit(Encoding{}, value);
}

Value read_value(const Json& json, Type type) {
  if (json.is_string()) return json.get<std::string>();
  if (type == Type::flag) return json.get<bool>();
  if (type == Type::size) return Bytes{json.get<Count>()};
  if (type == Type::duration) return Seconds{json.get<double>()};
  return json.get<Count>();
}

Json point_json(const Point& point) {
  Json json = Json::object();
  for (const Axis& axis : point.axes()) json[axis.name] = value_json(point.at(axis.name));
  return json;
}

Point read_point(const Json& json, const Declaration& declaration) {
  auto axes = std::make_shared<Axes>();
  for (const auto& [name, value] : json.items()) {
    axes->push_back({name, {read_value(value, declaration.parameter(name).type)}});
  }
  return {std::move(axes), 0};
}

Json facts_json(const Facts& facts) {
  Json json = Json::object();
  for (const Fact& fact : facts) json[fact.name] = fact.value;
  return json;
}

Facts read_facts(const Json& json) {
  Facts facts;
  for (const auto& [name, value] : json.items()) facts.push_back({name, value});
  return facts;
}

Json problem_json(const Problem& problem) {
  Json json = {{"kind", problem.kind}, {"message", problem.message}, {"remedy", problem.remedy}};
  if (!problem.subject.empty()) json["subject"] = problem.subject;
  return json;
}

Problem read_problem(const Json& json) {
  return {json.at("kind"), json.at("message"), json.at("remedy"), json.value("subject", Words{})};
}

Json finding_json(const Finding& finding) {
  return {{"verdict", spelling(finding.verdict)},
          {"kind", finding.problem.kind},
          {"subject", finding.subject},
          {"message", finding.problem.message},
          {"remedy", finding.problem.remedy}};
}

Finding read_finding(const Json& json) {
  return {from_spelling<Verdict>(json.at("verdict").get<std::string>()), json.at("subject"),
          read_problem(json)};
}

Json telemetry_json(const Telemetry& telemetry) {
  Json json = {{"device", telemetry.device}, {"throttling", telemetry.throttling}};
  for (const Reading& reading : telemetry.readings) json[reading.name] = reading.value;
  return json;
}

Telemetry read_telemetry(const Json& json) {
  Telemetry telemetry{.device = json.at("device"), .throttling = json.at("throttling")};
  for (const auto& [name, value] : json.items()) {
    if (value.is_number()) telemetry.readings.push_back({name, value});
  }
  return telemetry;
}

Json ceiling_json(const Ceiling& ceiling) {
  return {{"metric", ceiling.metric},
          {"value", ceiling.value},
          {"source", ceiling.source},
          {"tentative", ceiling.tentative},
          {"measured", ceiling.measured}};
}

Ceiling read_ceiling(const Json& json) {
  return {json.at("metric"), json.at("value"), json.at("source"), json.value("tentative", false),
          json.value("measured", false)};
}

Json trial_json(const Trial& trial) {
  Json json = {{"status", spelling(trial.status)}, {"took", trial.took.count()}};
  if (trial.status != Status::ok) json["problem"] = problem_json(trial.problem);
  for (const Reading& reading : trial.readings) json["readings"][reading.name] = reading.value;
  if (!trial.facts.empty()) json["facts"] = facts_json(trial.facts);
  for (const Problem& caution : trial.cautions) json["cautions"].push_back(problem_json(caution));
  for (const Telemetry& state : trial.telemetry) json["telemetry"].push_back(telemetry_json(state));
  for (const auto& [part, value] : trial.parts) json["parts"].push_back({{"name", part}, {"value", value}});
  if (trial.ceiling) json["ceiling"] = ceiling_json(*trial.ceiling);
  return json;
}

Trial read_trial(const Json& json) {
  Trial trial{.status = from_spelling<Status>(json.at("status").get<std::string>()),
              .took = Seconds{json.at("took").get<double>()}};
  if (trial.status != Status::ok) trial.problem = read_problem(json.at("problem"));
  if (trial.status == Status::ok) {
    for (const auto& [name, value] : json.at("readings").items()) trial.readings.push_back({name, value});
  }
  if (json.contains("facts")) trial.facts = read_facts(json.at("facts"));
  for (const Json& caution : json.value("cautions", Json::array()))
    trial.cautions.push_back(read_problem(caution));
  for (const Json& state : json.value("telemetry", Json::array()))
    trial.telemetry.push_back(read_telemetry(state));
  for (const Json& part : json.value("parts", Json::array()))
    trial.parts.push_back({part.at("name"), part.at("value")});
  if (json.contains("ceiling")) trial.ceiling = read_ceiling(json.at("ceiling"));
  return trial;
}

}  // namespace pitot
