#pragma once

namespace tapetum::cli {

enum ExitCode : int {
  kDone = 0,
  kFailed = 1,
  kBadInput = 2,
  kModelNotLoaded = 3,
  kInferenceFailed = 4,
  /// What a shell reports for a program that Ctrl-C stopped.
  kInterrupted = 130,
};

}  // namespace tapetum::cli
