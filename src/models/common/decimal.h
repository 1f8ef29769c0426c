#pragma once

#include <array>
#include <charconv>
#include <span>
#include <vector>

namespace tapetum {

/// The double with the float's shortest digits, so that JSON says 0.98 and not 0.9800000190734863.
inline double shortest_decimal(float value) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  double decimal = value;
  std::from_chars(digits.data(), end, decimal);
  return decimal;
}

inline std::vector<double> shortest_decimals(std::span<const float> values) {
  std::vector<double> decimals;
  decimals.reserve(values.size());
  for (const float value : values) decimals.push_back(shortest_decimal(value));
  return decimals;
}

}  // namespace tapetum
