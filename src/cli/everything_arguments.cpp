#include "cli/everything_arguments.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "cli/numbers.h"
#include "models/common/request_fields.h"

namespace tapetum::cli {
namespace {

std::string flag_for_parameter(std::string name, const Json& field) {
  std::replace(name.begin(), name.end(), '_', '-');
  return (field.value("default", Json()) == Json(true) ? "--no-" : "--") + name;
}

Flag parameter_flag(const std::string& name, const Json& field, EverythingArguments& arguments) {
  const std::string flag = flag_for_parameter(name, field);
  std::string help = field["description"];
  if (allows_type(field, "boolean")) {
    const bool on = field["default"];
    const auto take = [=, &arguments](const std::string&) {
      arguments.parameters[name] = on ? "false" : "true";
    };
    return {flag, "", on ? "Do not " + to_lower(help) : help, take};
  }
  if (field.contains("default")) {
    help += fmt::format(" (default: {:.3g})", field["default"].get<double>());
  }
  const bool whole = allows_type(field, "integer");
  const double least = field["minimum"];
  const double most = field["maximum"];
  const auto take = [=, &arguments](const std::string& text) {
    const std::optional<double> number = whole ? parse_integer(flag, text) : parse_number(text);
    if (!number || *number < least || *number > most) {
      fail<InputError>("{} must be a number from {} to {}, not {}", flag, least, most, quote(text));
    }
    arguments.parameters[name] = fmt::format("{}", *number);
  };
  return {flag, whole ? "N" : "X", help, take};
}

}  // namespace

std::vector<Flag> everything_flags(EverythingArguments& arguments) {
  std::vector<Flag> flags = {{"--everything", "", "Find every object, from a grid of clicks",
                              [&arguments](const std::string&) { arguments.asked = true; }}};
  const Json schema = EverythingOptions::schema();
  for (const auto& field : schema["properties"].items()) {
    flags.push_back(parameter_flag(field.key(), field.value(), arguments));
  }
  return flags;
}

std::optional<EverythingOptions> read_everything(const EverythingArguments& arguments) {
  Json fields = Json::object();
  for (const auto& [name, text] : arguments.parameters) {
    if (!arguments.asked) {
      fail<InputError>("{} goes with --everything",
                       flag_for_parameter(name, EverythingOptions::schema()["properties"][name]));
    }
    fields[name] = parse_json(text, name);
  }
  if (!arguments.asked) return std::nullopt;
  return EverythingOptions::from_json(std::move(fields));
}

}  // namespace tapetum::cli
