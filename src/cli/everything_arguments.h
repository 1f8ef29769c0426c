#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cli/flag.h"
#include "models/sam/everything/options.h"

namespace tapetum::cli {

struct EverythingArguments {
  bool asked = false;
  /// The generator's parameters that were given, each as JSON.
  std::map<std::string, std::string> parameters;
};

/// --everything, and a flag for each of the generator's parameters. They write to `arguments`.
std::vector<Flag> everything_flags(EverythingArguments& arguments);

/// Absent without --everything. Throws InputError for a bad parameter, or one that has no use.
std::optional<EverythingOptions> read_everything(const EverythingArguments& arguments);

}  // namespace tapetum::cli
