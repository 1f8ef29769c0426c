#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/exit_code.h"

namespace tapetum::cli {

/// The whole `tapetum` command, for the arguments after the program's name. Never throws.
ExitCode run(const std::vector<std::string>& arguments, const Streams& streams);

struct ServeRequest;

/// Reads `serve`'s flags for another program that carries the requests, taking what they leave open
/// from the variables that tt-model sets. Throws InputError.
ServeRequest parse_hosted_serve(const std::vector<std::string>& flags, Console& console);

}  // namespace tapetum::cli
