#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"
#include "toolchain/compare.h"

/// The commands `eval` and `compare`, which share their flags.
namespace tapetum::cli {

struct AccuracyArguments {
  CompareOptions options;
  PromptArguments prompts;
  /// Each is KEY=VALUE.
  std::vector<std::string> columns;
  std::string task;
  /// As for -m. Empty means the model itself.
  std::vector<std::string> reference;
  SessionOptions reference_session{.device = "cpu", .precision = Precision::kFp32};
  /// For `eval`: "onnx" (winml's word for scoring against labels) or "compare".
  std::string mode = "onnx";
  bool schema = false;
};

void run_eval(const AccuracyArguments& arguments, const CommonArguments& common, Console& console);
void run_compare(const AccuracyArguments& arguments, const CommonArguments& common,
                 Console& console);

}  // namespace tapetum::cli
