#include "models/common/config.h"

#include <nlohmann/json.hpp>
#include <type_traits>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace tapetum {
namespace {

template <class Parse>
std::shared_ptr<const Json> root_object(const Parse& parse, std::string_view source) {
  try {
    auto root = std::make_shared<const Json>(parse());
    if (!root->is_object()) fail<ModelError>("{} must hold a JSON object", source);
    return root;
  } catch (const InputError& error) {
    // The file is the model's, so a fault in it is not the caller's.
    throw ModelError(error.what());
  }
}

}  // namespace

ModelConfig::ModelConfig() : object_(std::make_shared<const Json>(Json::object())) {}

ModelConfig::ModelConfig(std::shared_ptr<const Json> object, std::string source, std::string prefix)
    : object_(std::move(object)), source_(std::move(source)), prefix_(std::move(prefix)) {}

ModelConfig ModelConfig::read(const std::filesystem::path& path) {
  const std::string source = quote(path.string());
  return {root_object([&] { return read_json_file(path, kMostConfigBytes); }, source), source, ""};
}

ModelConfig ModelConfig::parse(std::string_view text, const std::string& source) {
  return {root_object([&] { return parse_json(text, source); }, source), source, ""};
}

void ModelConfig::require(bool holds, std::string_view key, std::string_view rule) const {
  if (holds) return;
  const Json* value = find(key);
  fail<ModelError>("{}: {}{} must {}, but {}", source_, prefix_, key, rule,
                   value != nullptr ? "is " + quote(dump_json(*value)) : "is not given");
}

const Json* ModelConfig::find(std::string_view key) const {
  const auto found = object_->find(std::string(key));
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

template <class Number>
Number ModelConfig::checked(const Json& value, std::string_view key, Range range) const {
  constexpr bool kWhole = std::is_integral_v<Number>;
  const bool fits = (kWhole ? value.is_number_integer() : value.is_number()) &&
                    value.get<double>() >= range.least && value.get<double>() <= range.most;
  require(
      fits, key,
      fmt::format("hold {}numbers from {} to {}", kWhole ? "whole " : "", range.least, range.most));
  return value.get<Number>();
}

template <class Number>
std::vector<Number> ModelConfig::list(std::string_view key, std::vector<Number> fallback,
                                      Range range) const {
  const Json* value = find(key);
  if (value == nullptr) return fallback;
  require(value->is_array(), key, "be a list");
  std::vector<Number> items;
  for (const Json& item : *value) items.push_back(checked<Number>(item, key, range));
  return items;
}

ModelConfig ModelConfig::section(std::string_view key) const {
  const Json* value = find(key);
  require(value == nullptr || value->is_object(), key, "be an object");
  return {value != nullptr ? std::shared_ptr<const Json>(object_, value) : ModelConfig().object_,
          source_, fmt::format("{}{}.", prefix_, key)};
}

bool ModelConfig::flag(std::string_view key, bool fallback) const {
  const Json* value = find(key);
  if (value == nullptr) return fallback;
  require(value->is_boolean(), key, "be true or false");
  return value->get<bool>();
}

std::string ModelConfig::text(std::string_view key, std::string_view fallback) const {
  const Json* value = find(key);
  if (value == nullptr) return std::string(fallback);
  require(value->is_string(), key, "be a string");
  return value->get<std::string>();
}

int64_t ModelConfig::integer(std::string_view key, int64_t fallback, Range range) const {
  const Json* value = find(key);
  return value != nullptr ? checked<int64_t>(*value, key, range) : fallback;
}

int64_t ModelConfig::side(std::string_view key, int64_t fallback, Range range) const {
  const Json* value = find(key);
  if (value == nullptr || !value->is_array()) return integer(key, fallback, range);
  const std::vector<int64_t> sides = integers(key, {}, range);
  require(sides.size() == 2 && sides[0] == sides[1], key, "describe a square");
  return sides[0];
}

std::vector<int64_t> ModelConfig::integers(std::string_view key, std::vector<int64_t> fallback,
                                           Range range) const {
  return list(key, std::move(fallback), range);
}

double ModelConfig::number(std::string_view key, double fallback, Range range) const {
  const Json* value = find(key);
  return value != nullptr ? checked<double>(*value, key, range) : fallback;
}

std::vector<double> ModelConfig::numbers(std::string_view key, std::vector<double> fallback,
                                         Range range) const {
  return list(key, std::move(fallback), range);
}

}  // namespace tapetum
