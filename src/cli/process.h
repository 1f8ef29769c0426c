#pragma once

#include <string>
#include <vector>

namespace tapetum::cli {

/// The command as a whole process: takes over its signals and standard streams, and returns its
/// exit code. If a signal stops the work, the process dies of it.
int run_process(const std::vector<std::string>& arguments);

}  // namespace tapetum::cli
