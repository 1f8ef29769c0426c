#include "models/common/request_fields.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "media/base64.h"

namespace tapetum {
namespace {

/// Large values are named by their kind, since they may hold a whole image.
std::string mention(const Json& value) {
  if (value.is_binary()) return "a file";
  if (value.is_array()) return "a list";
  if (value.is_object()) return "an object";
  return value.is_string() ? quote(value.get_ref<const std::string&>()) : dump_json(value);
}

bool has_allowed_type(const Json& value, const Json& schema) {
  if (value.is_binary()) return schema.contains("contentEncoding");
  const bool whole = value.is_number() && std::trunc(value.get<double>()) == value.get<double>();
  return allows_type(schema, value.type_name()) || (whole && allows_type(schema, "integer"));
}

bool fits_schema(const Json& value, const Json& schema) {
  if (!has_allowed_type(value, schema)) return false;
  if (const auto choices = schema.find("enum"); choices != schema.end()) {
    return std::find(choices->begin(), choices->end(), value) != choices->end();
  }
  if (!value.is_number()) return true;
  const auto number = value.get<double>();
  return number >= schema.value("minimum", number) && number <= schema.value("maximum", number);
}

std::string expectation(const Json& schema) {
  if (schema.contains("enum")) {
    std::vector<std::string> choices;
    for (const Json& choice : schema["enum"]) {
      if (!choice.is_null()) choices.push_back(mention(choice));
    }
    return "one of " + join(choices);
  }
  if (schema.contains("contentEncoding")) return "a file's bytes in base64";
  if (allows_type(schema, "boolean")) return "true or false";
  if (allows_type(schema, "string")) return "a string";
  if (allows_type(schema, "array")) return "a list";
  if (allows_type(schema, "object")) return "an object";
  std::string words = allows_type(schema, "integer") ? "a whole number" : "a number";
  if (schema.contains("minimum")) words += " from " + dump_json(schema["minimum"]);
  if (schema.contains("maximum")) words += " up to " + dump_json(schema["maximum"]);
  return words;
}

}  // namespace

bool allows_type(const Json& schema, std::string_view type) {
  const auto types = schema.find("type");
  // Iterating over a lone value visits that value.
  return types != schema.end() && std::any_of(types->begin(), types->end(), [&](const Json& name) {
           return name.get_ref<const std::string&>() == type;
         });
}

void settle_fields(Json& request, const Json& schema) {
  if (!request.is_object()) {
    fail<InputError>("the request must be a JSON object, not {}", mention(request));
  }
  const Json& properties = schema.at("properties");
  for (const auto& member : request.items()) {
    if (properties.contains(member.key())) continue;
    std::vector<std::string> known;
    for (const auto& property : properties.items()) known.push_back(property.key());
    fail<InputError>("unknown field {}; the fields are {}", quote(member.key()), join(known));
  }
  for (const auto& [name, property] : properties.items()) {
    const auto value = request.find(name);
    if (value == request.end() || value->is_null()) {
      request.erase(name);
      if (property.contains("default")) request[name] = property["default"];
    } else if (!fits_schema(*value, property)) {
      fail<InputError>("{} must be {}, not {}", name, expectation(property), mention(*value));
    }
  }
  for (const Json& required : schema.value("required", Json::array())) {
    const auto& name = required.get_ref<const std::string&>();
    if (!request.contains(name)) {
      fail<InputError>("{} is missing; it must be {}", name, expectation(properties.at(name)));
    }
  }
}

std::string file_bytes(const Json& value, std::string_view field) {
  if (value.is_binary()) {
    const Json::binary_t& bytes = value.get_binary();
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  if (!value.is_string()) {
    fail<InputError>("{} must be a file's bytes in base64, not {}", field, mention(value));
  }
  std::string_view text = value.get_ref<const std::string&>();
  constexpr std::string_view kMarker = ";base64,";
  if (const size_t end = text.starts_with("data:") ? text.find(kMarker) : text.npos;
      end != text.npos) {
    text.remove_prefix(end + kMarker.size());
  }
  try {
    return decode_base64(text);
  } catch (const InputError& error) {
    fail<InputError>("{}: {}; send the file's bytes in base64, not its path or URL", field,
                     error.what());
  }
}

}  // namespace tapetum
