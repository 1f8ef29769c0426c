#pragma once

#include <optional>

#include "cli/commands.h"
#include "cli/recordings/recordings.h"

namespace tapetum::cli {

inline constexpr const char* kSurroundExamples =
    R"(A sample is a JSON file that names six images and gives their calibration, and the vehicle's pose
as `stream`. Samples with one stream id share a history, in the order given.

Examples:
  tapetum surround frame1.json frame2.json -o bev/
  tapetum surround drive/*.json --physical-boxes --output-frame base_link -o boxes.jsonl
  tapetum surround drive.mcap --rig rig.yaml --undistort -o boxes.mcap
  tapetum inspect frame1.json)";

/// What is absent or empty is left to each sample.
struct SurroundArguments {
  std::vector<std::string> samples;
  std::optional<double> score_threshold;
  std::optional<int> max_num;
  bool physical_boxes = false;
  bool return_raw = false;
  std::string output_frame;
  std::string can_bus_layout;
  std::string draw;
  RecordingArguments recording;
};

/// A bad sample is reported and skipped, and then the code is kBadInput.
ExitCode run_surround(const SurroundArguments& arguments, const CommonArguments& common,
                      Console& console);

}  // namespace tapetum::cli
