#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

/// A report's values as the cells of a table.
namespace tapetum::cli {

/// A key, as words.
std::string label(std::string_view key);
/// Any value, on one line and safe to print.
std::string plain(const Json& value);
/// Empty for null.
std::string fixed(const Json& number, int decimals);

}  // namespace tapetum::cli
