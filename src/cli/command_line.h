#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/exit_code.h"

namespace tapetum::cli {

/// The whole `tapetum` command, for the arguments after the program's name. Never throws.
ExitCode run(const std::vector<std::string>& arguments, const Streams& streams);

}  // namespace tapetum::cli
