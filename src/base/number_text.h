#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace tapetum {

/// Nothing unless all of `text` is one number that fits. Integers may be given a base.
template <class Number>
std::optional<Number> parse_exactly(std::string_view text, auto... base) {
  Number number = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number, base...);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace tapetum
