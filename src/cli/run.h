#pragma once

#include <string>

#include "cli/commands.h"

namespace tapetum::cli {

/// `tapetum run`: executes the ONNX file that `common` names on the arrays in the file
/// `input_data`, which may be empty if the graph has no inputs.
void run_onnx(const std::string& input_data, const CommonArguments& common, Console& console);

}  // namespace tapetum::cli
