#pragma once

#include <string>

#include "bundles/package.h"
#include "bundles/push.h"
#include "cli/commands.h"

namespace tapetum::cli {

inline constexpr const char* kPackageExamples = R"(Examples:
  tapetum package --container bundles/sam/tt-model.yaml --out dist
  tapetum serve dist/tapetum-sam --profile cpu --detach)";

inline constexpr const char* kPushExamples =
    R"(It needs a Python with huggingface_hub, and a token that may write.

Examples:
  tapetum push dist/tapetum-sam --repo me/sam
  tapetum push dist/tapetum-sam --publish)";

inline constexpr const char* kStopExamples = R"(Examples:
  tapetum stop tapetum-sam
  tapetum stop tapetum-sam-cpu)";

struct BundleArguments {
  bundles::PackageOptions package;
  bundles::PushOptions push;
  /// What to push or to stop.
  std::string subject;
  int stop_seconds = 120;
};

void run_package(const BundleArguments& arguments, const CommonArguments& common, Console& console);
void run_push(const BundleArguments& arguments, const CommonArguments& common, Console& console);
void run_stop(const BundleArguments& arguments, const CommonArguments& common, Console& console);

}  // namespace tapetum::cli
