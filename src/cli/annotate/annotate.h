#pragma once

#include <vector>

#include "cli/commands.h"
#include "toolchain/annotate/annotate.h"

namespace tapetum::cli {

inline constexpr const char* kAnnotateExamples =
    R"(Finished photos are journalled: the same command resumes a run, or extends it to new photos. A photo
that cannot be labelled is reported and skipped, and the exit code is then 2.

Examples:
  tapetum annotate photos --text car --class 'bike=bicycle' -o labels.json
  tapetum annotate photos --boxes-from detections.json --format yolo -o dataset
  tapetum annotate photos --everything --limit 20 --contact-sheet trial.jpg -o labels.json)";

struct AnnotateArguments {
  annotate::Options options;
  EverythingArguments everything;
};

/// The flags that only `annotate` has, in the groups that its help shows. They write to
/// `arguments`.
std::vector<Flag> labelling_flags(AnnotateArguments& arguments);
std::vector<Flag> annotate_run_flags(AnnotateArguments& arguments);
std::vector<Flag> label_format_flags(AnnotateArguments& arguments);

ExitCode run_annotate(const AnnotateArguments& arguments, const CommonArguments& common,
                      Console& console);

}  // namespace tapetum::cli
