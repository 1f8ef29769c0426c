#include "cli/lidar/lidar.h"

#include <nlohmann/json.hpp>
#include <optional>

#include "base/environment.h"
#include "base/text.h"
#include "cli/destination.h"
#include "cli/numbers.h"
#include "cli/table.h"
#include "hub/folders.h"
#include "models/ptv3/input.h"
#include "models/ptv3/ptv3.h"

namespace tapetum::cli {
namespace {

/// A word that is no number is left as it is, for the knob's own check to name.
Json number_or_word(const std::string& text) {
  const auto number = parse_number(text);
  return number ? Json(*number) : Json(text);
}

ptv3::Options options_from(const LidarArguments& given) {
  Json knobs = {{"run_detection", given.run_detection}};
  for (const auto& [name, text] :
       std::map<std::string, std::string>{{"intensity_scale", given.intensity_scale},
                                          {"score_threshold", given.score_threshold},
                                          {"reconstruction", given.reconstruction},
                                          {"neighbour_mode", given.neighbour_mode},
                                          {"min_voxels", given.min_voxels}}) {
    if (!text.empty()) knobs[name] = number_or_word(text);
  }
  if (!given.pose.empty()) {
    const std::vector<double> numbers = parse_numbers(given.pose);
    if (numbers.size() != 3 && numbers.size() != 6) {
      fail<InputError>("--pose must be X,Y,Z or X,Y,Z,ROLL,PITCH,YAW, not {}", quote(given.pose));
    }
    knobs["pose"] = numbers;
  }
  return ptv3::parse_options(std::move(knobs));
}

/// Empty if the variable is not set. A mistyped folder must not be taken for a hub id.
std::string folder_in_environment() {
  const auto given = environment("PTV3_WEIGHTS_DIR");
  if (given && !is_folder(expand_home(*given))) {
    fail<ModelError>("PTV3_WEIGHTS_DIR {} is not a folder", quote(*given));
  }
  return given.value_or("");
}

double view_range_from(const std::string& text) {
  if (text.empty()) return 0;
  const double range = parse_number(text).value_or(0);
  if (range < 1 || range > 1000)
    fail<InputError>("--view-range must be from 1 to 1000 metres, not {}", quote(text));
  return range;
}

std::string summarise(const std::string& source, const ptv3::Result& result,
                      const std::vector<std::string>& saved) {
  const Json facts = ptv3::to_json(result, false);
  std::string text =
      fmt::format("{}: {} points, {} voxels; {:.0f} ms in {}\n", printable(source),
                  result.frame.points, result.frame.stage_counts[0],
                  facts["timing_ms"]["total"].get<double>(), name_of(result.model.precision));
  std::map<std::string, int> boxes;
  for (const Json& box : facts["detections"]) ++boxes[to_lower(box["label"].get<std::string>())];
  std::vector<Row> rows = {{"class", "points", result.detections ? "boxes" : ""}};
  for (const auto& [name, points] : facts["class_counts"].items()) {
    const auto found = boxes.extract(name);
    rows.push_back({name == "255" ? "(no label)" : printable(name), points.dump(),
                    found ? std::to_string(found.mapped()) : ""});
  }
  for (const auto& [name, count] : boxes)
    rows.push_back({printable(name), "0", std::to_string(count)});
  text += rows.size() > 1 ? format_table(rows, "<>>", "  ") : "  no result\n";
  for (const std::string& path : saved) text += fmt::format("Saved {}\n", printable(path));
  return text;
}

/// Everything that can be checked is checked before the model is loaded, which may be a download.
class LidarCommand {
 public:
  LidarCommand(const LidarArguments& arguments, const CommonArguments& common, Console& console)
      : common_(common),
        console_(console),
        layout_{arguments.format, split_fields(arguments.fields)},
        options_(options_from(arguments)),
        view_range_(view_range_from(arguments.view_range)) {
    options_.cancellation = console.cancellation();
    OutputGuard guard(arguments.clouds, common.overwrite);
    const std::vector<std::string> own = {".pcd", ".ply", ".npz"};
    for (const std::string& output : common.outputs)
      destinations_.emplace_back(output, ".json", own).claim(arguments.clouds, guard);
  }

  /// False if the cloud is at fault.
  bool process(const std::string& source) {
    const Stopwatch decoding;
    PointCloud cloud;
    try {
      cloud = read_cloud(source, layout_);
    } catch (const InputError& error) {
      console_.error(error.what());
      return false;
    }
    const double decode_ms = decoding.elapsed_ms();
    const PTv3& network = model();
    console_.status("Labelling " + printable(source));
    ptv3::Result result;
    try {
      result = network.predict(std::move(cloud), options_);
    } catch (const InputError& error) {
      console_.error(fmt::format("{}: {}", quote(source), error.what()));
      return false;
    }
    result.timing.decode = decode_ms;
    for (const std::string& warning : result.warnings)
      console_.warn(fmt::format("{}: {}", quote(source), warning));
    if (!result.rejected.empty()) {
      console_.warn(
          fmt::format("{}: {}; --min-voxels 0 labels it anyway", quote(source), result.rejected));
    }
    deliver(source, result);
    return true;
  }

  void finish() {
    for (Destination& destination : destinations_) destination.finish();
  }

 private:
  const PTv3& model() {
    if (model_) return *model_;
    console_.status("Loading the model");
    ModelOptions options = common_.model;
    if (options.model.empty() && options.graphs.empty()) options.model = folder_in_environment();
    if (!options_.run_detection && ptv3::variant_detects(options)) options.variant = "seg";
    return model_.emplace(PTv3::from_pretrained(options));
  }

  void deliver(const std::string& source, const ptv3::Result& result) {
    std::string line;
    const auto json_line = [&]() -> const std::string& {
      // Spliced, since putting a member first would copy all the others.
      if (line.empty())
        line = fmt::format("{{\"source\":{},{}\n", dump_json(source),
                           dump_json(ptv3::to_json(result)).substr(1));
      return line;
    };
    std::vector<std::string> saved;
    for (Destination& destination : destinations_) {
      const std::filesystem::path path = destination.path_for(source);
      const bool is_json = to_lower(path.extension().native()).starts_with(".json");
      const std::string bytes = is_json ? json_line() : ptv3::encode_for(path, result, view_range_);
      throw_if_cancelled(console_.cancellation());
      destination.write(source, bytes);
      saved.push_back(path);
    }
    if (common_.json) {
      console_.print(json_line());
    } else if (saved.empty() || !console_.quiet()) {
      console_.print(summarise(source, result, saved));
    }
  }

  const CommonArguments& common_;
  Console& console_;
  CloudLayout layout_;
  ptv3::Options options_;
  double view_range_;
  std::vector<Destination> destinations_;
  std::optional<PTv3> model_;
};

ExitCode label_recording(const LidarArguments& given, CommonArguments common, Console& console) {
  if (!(given.format + given.fields + given.view_range).empty()) {
    fail<InputError>("--fmt, --fields and --view-range are for cloud files, not for a recording");
  }
  const ptv3::Options options = options_from(given);
  Json knobs = ptv3::to_json(options);
  // Even a pose of zeros overrules the recording's transforms.
  if (!given.pose.empty()) knobs["pose"] = pose_json(options.pose);
  if (!options.run_detection && ptv3::variant_detects(common.model)) common.model.variant = "seg";
  return run_on_recording("lidar", given.clouds, given.recording, knobs, common, console);
}

}  // namespace

ExitCode run_lidar(const LidarArguments& arguments, const CommonArguments& common,
                   Console& console) {
  if (names_recording(arguments.clouds, arguments.recording)) {
    return label_recording(arguments, common, console);
  }
  LidarCommand command(arguments, common, console);
  ExitCode code = kDone;
  for (const std::string& source : arguments.clouds) {
    throw_if_cancelled(console.cancellation());
    if (!command.process(source)) code = kBadInput;
  }
  command.finish();
  return code;
}

}  // namespace tapetum::cli
