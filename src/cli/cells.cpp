#include "cli/cells.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace tapetum::cli {

std::string label(std::string_view key) {
  std::string words = printable(key);
  std::replace(words.begin(), words.end(), '_', ' ');
  return words;
}

std::string plain(const Json& value) {
  if (value.is_string()) return printable(value.get_ref<const std::string&>());
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.empty()) return "-";
  if (value.is_primitive()) return dump_json(value);
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    parts.push_back((value.is_object() ? label(item.key()) + " " : "") + plain(item.value()));
  }
  return join(parts);
}

std::string fixed(const Json& number, int decimals) {
  return number.is_null() ? "" : fmt::format("{:.{}f}", number.get<double>(), decimals);
}

}  // namespace tapetum::cli
