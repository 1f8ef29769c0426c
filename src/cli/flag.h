#pragma once

#include <functional>
#include <string>

namespace tapetum::cli {

/// A flag that a command describes in its own file.
struct Flag {
  std::string name;
  /// Empty for a flag that takes no value.
  std::string placeholder;
  std::string help;
  /// Throws InputError for a bad value.
  std::function<void(const std::string& value)> take;
  bool repeats = false;
};

}  // namespace tapetum::cli
