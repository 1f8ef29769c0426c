#pragma once

#include "cli/commands.h"

namespace tapetum::cli {

/// The code is kFailed, after the report is made, unless every back end can run the model.
ExitCode run_analyze(const CommonArguments& common, Console& console);

}  // namespace tapetum::cli
