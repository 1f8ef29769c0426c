#pragma once

#include "cli/commands.h"
#include "toolchain/devices/check.h"

namespace tapetum::cli {

inline constexpr const char* kCheckExamples = R"(Examples:
  tapetum check --device gpu
  tapetum check -m facebook/sam-vit-huge --random-weights --ep openvino --device npu

The exit code is 1 if an output differs from the CPU's; the report is still made.)";

ExitCode run_check(const CheckOptions& options, const CommonArguments& common, Console& console);

}  // namespace tapetum::cli
