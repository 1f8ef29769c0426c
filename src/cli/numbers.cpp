#include "cli/numbers.h"

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace tapetum::cli {
namespace {

template <class Number>
std::errc parse(std::string_view text, Number& value) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return stop == text.data() + text.size() ? error : std::errc::invalid_argument;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  if (parse(text, value) != std::errc() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::vector<double> parse_numbers(std::string_view text) {
  std::vector<double> numbers;
  while (true) {
    const size_t comma = text.find(',');
    const std::optional<double> number = parse_number(text.substr(0, comma));
    if (!number) return {};
    numbers.push_back(*number);
    if (comma == std::string_view::npos) return numbers;
    text.remove_prefix(comma + 1);
  }
}

int parse_integer(std::string_view flag, std::string_view text) {
  int value = 0;
  const std::errc error = parse(text, value);
  if (error == std::errc()) return value;
  fail<InputError>("{} {} is {}", flag, quote(text),
                   error == std::errc::result_out_of_range ? "too large" : "not a whole number");
}

}  // namespace tapetum::cli
