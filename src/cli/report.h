#pragma once

#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/json.h"
#include "cli/commands.h"

namespace tapetum::cli {

/// Checks each -o, then makes a command's one document, saves it, and prints it or its summary.
/// `inputs` are files, besides the model's, that -o must not replace.
void report(const CommonArguments& common, Console& console, FunctionRef<Json()> produce,
            std::string (*summarise)(const Json&), std::vector<std::string> inputs = {});

}  // namespace tapetum::cli
