#include "backends/tenstorrent/plan/argument.h"

#include <fmt/format.h>

#include <cmath>

namespace tapetum::tenstorrent {

Argument::Argument(bool flag) : json(flag ? "true" : "false") {}
Argument::Argument(int64_t number) : json(std::to_string(number)) {}
Argument::Argument(const Shape& numbers) : json(to_string(numbers)) {}

// JSON has no infinity, and Python must not take a whole number for an integer.
Argument::Argument(double number)
    : json(std::isfinite(number) ? fmt::format("{:.9e}", number)
                                 : fmt::format(R"({{"float":"{}"}})", number)) {}

Argument Argument::tensor(int slot) { return {fmt::format(R"({{"tensor":{}}})", slot), {slot}}; }

Argument Argument::list(const std::vector<Argument>& items) {
  Argument all("[", {});
  for (const Argument& item : items) {
    if (&item != items.data()) all.json += ',';
    all.json += item.json;
    all.slots.insert(all.slots.end(), item.slots.begin(), item.slots.end());
  }
  all.json += ']';
  return all;
}

Argument Argument::text(std::string_view word) { return {fmt::format(R"("{}")", word), {}}; }

Argument Argument::member(std::string_view path) {
  return {fmt::format(R"({{"ttnn":"{}"}})", path), {}};
}

Argument Argument::made_by(std::string_view path, const std::vector<Argument>& arguments,
                           const Keywords& keywords) {
  return {fmt::format(R"({{"ttnn":"{}","arguments":{},"keywords":{}}})", path, list(arguments).json,
                      to_json(keywords)),
          {}};
}

Argument Argument::of_card(std::string_view fact) {
  return {fmt::format(R"({{"card":"{}"}})", fact), {}};
}

std::string to_json(const Keywords& keywords) {
  std::string json;
  for (const auto& [name, argument] : keywords) {
    json += fmt::format(R"({}"{}":{})", json.empty() ? "" : ",", name, argument.json);
  }
  return "{" + json + "}";
}

}  // namespace tapetum::tenstorrent
