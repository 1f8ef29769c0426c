#pragma once

#include <array>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/recordings/recordings.h"

namespace tapetum::cli {

/// As typed; empty for a flag that was not given.
struct LidarArguments {
  std::vector<std::string> clouds;
  std::string format;
  std::string fields;
  std::string pose;
  std::string intensity_scale;
  std::string score_threshold;
  std::string reconstruction;
  std::string neighbour_mode;
  std::string min_voxels;
  std::string view_range;
  bool run_detection = true;
  RecordingArguments recording;
};

struct LidarFlag {
  const char* name;
  const char* placeholder;
  std::string LidarArguments::*value;
  const char* help;
};

inline constexpr std::array<LidarFlag, 9> kLidarFlags = {{
    {"--fmt", "NAME", &LidarArguments::format,
     "pcd, ply, bin, npy, npz or cdr, if the file does not say"},
    {"--fields", "X,Y,Z,...", &LidarArguments::fields,
     "The columns of a .bin file or a plain array"},
    {"--pose", "X,Y,Z[,R,P,Y]", &LidarArguments::pose,
     "The sensor in base_link, in metres and radians"},
    {"--intensity-scale", "N", &LidarArguments::intensity_scale,
     "The brightest intensity (default: 255; KITTI's is 1)"},
    {"--score-threshold", "N", &LidarArguments::score_threshold,
     "The least score of a box (default: 0.1)"},
    {"--reconstruction", "NAME", &LidarArguments::reconstruction,
     "full (the default), partial or none"},
    {"--neighbour-mode", "NAME", &LidarArguments::neighbour_mode,
     "alias-first (the default) or exact"},
    {"--min-voxels", "N", &LidarArguments::min_voxels,
     "Sparser clouds get no result (default: 16000)"},
    {"--view-range", "METRES", &LidarArguments::view_range,
     "How far a picture shows (default: to fit)"},
}};

inline constexpr const char* kLidarExamples =
    R"(The model expects base_link: the origin on the ground, x forward and z up. Use --pose for a cloud in
its sensor's frame.

Examples:
  tapetum lidar scan.pcd -o bev.png
  tapetum lidar scan.pcd --pose 0.6,0,2 -o labelled.pcd -o result.json
  tapetum lidar drive/ --start 10 --end 40 -o labelled.mcap
  tapetum lidar velodyne/*.bin --pose 0,0,1.73 --intensity-scale 1 --min-voxels 0 -o 'out/{stem}.npz')";

/// A bad cloud is reported and skipped, and then the code is kBadInput.
ExitCode run_lidar(const LidarArguments& arguments, const CommonArguments& common,
                   Console& console);

}  // namespace tapetum::cli
