#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <sstream>

#include "cli/parser/command_line.h"

namespace tapetum::test {

using Arguments = std::vector<std::string>;

struct Outcome {
  int code;
  std::string out;
  std::string err;
};

inline Outcome run_command(const Arguments& arguments, const Cancellation* cancellation = nullptr) {
  std::ostringstream out;
  std::ostringstream err;
  const int code = cli::run(arguments, {out, err, 0, cancellation});
  return {code, out.str(), err.str()};
}

/// Passes for this exit code, no output, and one line of error that has `words` in it.
inline testing::AssertionResult refused(const Outcome& outcome, int code, std::string_view words) {
  if (outcome.code == code && outcome.out.empty() && outcome.err.starts_with("error: ") &&
      std::count(outcome.err.begin(), outcome.err.end(), '\n') == 1 &&
      outcome.err.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "exit code " << outcome.code << "\n"
                                     << outcome.out << outcome.err;
}

}  // namespace tapetum::test
