#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/everything_arguments.h"
#include "cli/exit_code.h"
#include "cli/prompt_arguments.h"
#include "models/common/model.h"
#include "models/sam/sam.h"
#include "toolchain/perf.h"

/// What each command does once its arguments are parsed. Failures are thrown.
namespace tapetum::cli {

struct CommonArguments {
  ModelOptions model;
  bool json = false;
  std::vector<std::string> outputs;
  bool overwrite = false;
};

struct SegmentArguments {
  std::vector<std::string> images;
  PromptArguments prompts;
  SegmentOptions options;
  std::string mask_format = "rle";
  /// Empty unless it was asked for.
  std::string draw;
  EverythingArguments everything;
  /// Empty unless Meta's records were asked for.
  std::string output_mode;
};

/// A bad image is reported and skipped, and then the code is kBadInput.
ExitCode run_segment(const SegmentArguments& arguments, const CommonArguments& common,
                     Console& console);

void run_perf(const PerfOptions& options, const CommonArguments& common, Console& console);
void run_inspect(const CommonArguments& common, Console& console);
void run_sys(const CommonArguments& common, Console& console);
void run_pull(const CommonArguments& common, Console& console);

}  // namespace tapetum::cli
