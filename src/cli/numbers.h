#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace tapetum::cli {

/// A finite decimal number, whatever the locale. Spaces may surround it.
std::optional<double> parse_number(std::string_view text);

/// The same, separated by commas. Empty if any is not a number.
std::vector<double> parse_numbers(std::string_view text);

/// Throws InputError, naming `flag`, unless `text` is a whole number.
int parse_integer(std::string_view flag, std::string_view text);

}  // namespace tapetum::cli
