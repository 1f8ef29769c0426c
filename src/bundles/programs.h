#pragma once

#include <string>
#include <vector>

#include "base/cancellation.h"
#include "bundles/profiles.h"

/// Other programs, which are run directly and never through a shell.
namespace tapetum::bundles {

struct Outcome {
  bool succeeded = false;
  /// The end of what it printed, on both streams; or why it could not be started.
  std::string output;

  /// Safe to print. That is where Python and most others say what went wrong.
  std::string last_lines(int count) const;
};

/// Waits for the program, which is looked for on PATH. `variables` are added to ours. If it is
/// cancelled, the program and its children are ended before Cancelled is thrown.
Outcome run_program(const std::vector<std::string>& words, const Cancellation* cancellation,
                    const Variables& variables = {});

/// TAPETUM_PYTHON, which the Python package's command sets to its own, or else "python3".
std::string python_program();

}  // namespace tapetum::bundles
