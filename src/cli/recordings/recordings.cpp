#include "cli/recordings/recordings.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/numbers.h"
#include "cli/output_guard.h"
#include "cli/report.h"
#include "cli/summaries.h"
#include "cli/table.h"

namespace tapetum::cli {
namespace {

namespace fs = std::filesystem;

RecordingRunner& recording_runner() {
  static RecordingRunner runner;
  return runner;
}

Json hand_over(const RecordingJob& job) {
  if (recording_runner()) return recording_runner()(job);
  fail<InputError>(
      "{} is a ROS recording; those are read by the `tapetum` command of the Python package, with "
      "its `ros` extra (in Tapetum's source: pip install '.[ros]')",
      quote(job.paths.front()));
}

bool ends_in(const std::string& name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](auto end) { return to_lower(name).ends_with(end); });
}

bool is_storage_file(const fs::path& path) {
  return ends_in(path, {".mcap", ".db3", ".mcap.zstd", ".db3.zstd"});
}

/// A bag is also named by its metadata.yaml.
std::vector<std::string> storage_files_in(const fs::path& path) {
  const fs::path folder = path.filename() == "metadata.yaml" ? path.parent_path() / "." : path;
  std::vector<std::string> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (is_storage_file(entry.path())) files.push_back(entry.path());
  }
  return files;
}

Json number_or_null(std::string_view flag, const std::string& text) {
  if (text.empty()) return nullptr;
  const auto number = parse_number(text);
  if (!number) fail<InputError>("{} {} is not a number", flag, quote(text));
  return *number;
}

void claim_outputs(std::vector<std::string> inputs, const CommonArguments& common) {
  for (const std::string& path : std::vector(inputs)) {
    std::ranges::copy(storage_files_in(path), std::back_inserter(inputs));
  }
  OutputGuard guard(inputs, common.overwrite);
  for (const std::string& output : common.outputs) {
    if (!ends_in(output, {".jsonl", ".mcap", ".rrd"})) {
      fail<InputError>("for a recording, -o {} must end in .jsonl, .mcap or .rrd", quote(output));
    }
    guard.claim(output, output, false);
  }
}

std::string summarise_recording(const Json& report) {
  Json facts = report;
  for (const char* key : {"topics", "advice", "warnings"}) facts.erase(key);
  const auto cell = [](const Json& value) {
    if (value.is_string()) return printable(value.get<std::string>());
    return value.is_null() ? "" : value.dump();
  };
  std::vector<Row> rows = {{"topic", "type", "messages", "Hz", "frame", "use"}};
  for (const Json& topic : report["topics"]) {
    rows.push_back({cell(topic["name"]), cell(topic["type"]), cell(topic["messages"]),
                    cell(topic["rate_hz"]), cell(topic["frame_id"]), cell(topic["use"])});
  }
  std::string text = summarise_facts(facts) + '\n' + format_table(rows, "<<>>", "  ") + '\n';
  for (const auto& [command, advice] : report["advice"].items()) {
    text += fmt::format("{}: {}\n", command, cell(advice));
  }
  for (const Json& warning : report["warnings"]) text += "warning: " + cell(warning) + '\n';
  return text;
}

}  // namespace

void set_recording_runner(RecordingRunner runner) { recording_runner() = std::move(runner); }

bool is_recording(const fs::path& path) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  if (!is_folder && (is_storage_file(path) || ends_in(path, {".bag"}))) return true;
  // A model's folder may have a bag lying in it.
  return !storage_files_in(path).empty() && !fs::exists(path / "config.json", ignored);
}

bool names_recording(const std::vector<std::string>& inputs, const RecordingArguments& arguments) {
  const auto other = std::ranges::find_if_not(inputs, is_recording);
  if (other == inputs.end()) return true;
  const auto& [topic, rig, start, end, rate, undistort] = arguments;
  const bool has_flags = undistort || !(topic + rig + start + end + rate).empty();
  if (!has_flags && std::ranges::none_of(inputs, is_recording)) return false;
  fail<InputError>("{} is not a recording (a .mcap or .db3 file, or a folder of them), so {}",
                   quote(*other),
                   has_flags ? "it takes no --topic, --rig, --start, --end, --rate or --undistort"
                             : "give it to a command of its own");
}

void inspect_recording(const CommonArguments& common, Console& console) {
  const auto produce = [&] {
    return hand_over({"inspect", {common.model.model}, "", "{}", common, console});
  };
  report(common, console, produce, summarise_recording);
}

ExitCode run_on_recording(const std::string& command, const std::vector<std::string>& paths,
                          const RecordingArguments& arguments, const Json& knobs,
                          const CommonArguments& common, Console& console) {
  const Json settings = {{"topic", arguments.topic.empty() ? Json() : Json(arguments.topic)},
                         {"start", number_or_null("--start", arguments.start)},
                         {"end", number_or_null("--end", arguments.end)},
                         {"rate", number_or_null("--rate", arguments.rate)},
                         {"undistort", arguments.undistort},
                         {"knobs", knobs}};
  claim_outputs(paths, common);
  const RecordingJob job{command, paths, arguments.rig, dump_json(settings), common, console};
  return static_cast<ExitCode>(hand_over(job)["exit_code"].get<int>());
}

}  // namespace tapetum::cli
