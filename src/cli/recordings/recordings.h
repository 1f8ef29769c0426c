#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "cli/commands.h"

/// `inspect`, `lidar` and `surround` on ROS 2 bags. The Python package reads and writes those.
namespace tapetum::cli {

/// As typed; empty or false for a flag that was not given.
struct RecordingArguments {
  std::string topic;
  std::string rig;
  std::string start;
  std::string end;
  std::string rate;
  bool undistort = false;
};

/// A command whose flags and outputs have been checked.
struct RecordingJob {
  std::string command;
  /// A bag's folder, or its files.
  std::vector<std::string> paths;
  std::string rig;
  /// A JSON object: "topic", "start", "end", "rate" and "undistort", and the model's "knobs".
  std::string settings;
  CommonArguments common;
  Console& console;
};

/// Gives `inspect`'s report, or the other commands' {"exit_code"}. Throws as a command does.
using RecordingRunner = std::function<Json(const RecordingJob&)>;
/// For the whole process. An empty one removes it.
void set_recording_runner(RecordingRunner runner);

/// By its name: a storage file, or a folder of them.
bool is_recording(const std::filesystem::path& path);
/// Throws InputError if `inputs` mix a bag with other files, or if there is none for `arguments`.
bool names_recording(const std::vector<std::string>& inputs, const RecordingArguments& arguments);

void inspect_recording(const CommonArguments& common, Console& console);
ExitCode run_on_recording(const std::string& command, const std::vector<std::string>& paths,
                          const RecordingArguments& arguments, const Json& knobs,
                          const CommonArguments& common, Console& console);

}  // namespace tapetum::cli
