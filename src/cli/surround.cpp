#include "cli/surround.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/environment.h"
#include "base/text.h"
#include "cli/destination.h"
#include "cli/table.h"
#include "media/encode.h"
#include "models/bevformer/detector.h"
#include "models/bevformer/drawing.h"
#include "models/bevformer/files.h"
#include "models/bevformer/review.h"
#include "models/bevformer/schemas.h"
#include "models/common/request_fields.h"

namespace tapetum::cli {
namespace {

/// The flags as fields of a request, checked.
Json surround_overrides(const SurroundArguments& arguments) {
  Json fields = Json::object();
  if (arguments.score_threshold) fields["score_threshold"] = *arguments.score_threshold;
  if (arguments.max_num) fields["max_num"] = *arguments.max_num;
  if (arguments.physical_boxes) fields["physical_boxes"] = true;
  if (arguments.return_raw) fields["return_raw"] = true;
  if (!arguments.output_frame.empty()) fields["output_frame"] = arguments.output_frame;
  if (!arguments.can_bus_layout.empty()) fields["can_bus_layout"] = arguments.can_bus_layout;
  Json trial = fields;
  trial["images"] = Json::array();
  settle_fields(trial, bevformer::schema_of("request"));
  return fields;
}

/// The samples, and the images of those that can be read.
std::vector<std::string> files_of_samples(const std::vector<std::string>& samples) {
  std::vector<std::string> files = samples;
  for (const std::string& sample : samples) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(sample, ignored)) continue;
    try {
      const Json request = bevformer::read_sample(sample);
      for (const Json& image : request["images"]) files.push_back(image["path"]);
    } catch (const InputError&) {
      // It is reported when its turn comes.
    }
  }
  return files;
}

/// A folder gets both the boxes and the picture.
std::vector<Destination> plan_surround_outputs(const SurroundArguments& arguments,
                                               const CommonArguments& common) {
  std::vector<Destination> destinations;
  for (const std::string& output : common.outputs) {
    Destination picture(output, ".png");
    if (destinations.emplace_back(output, ".json").takes_pictures() != picture.takes_pictures()) {
      destinations.push_back(std::move(picture));
    }
  }
  OutputGuard guard(files_of_samples(arguments.samples), common.overwrite);
  for (const Destination& destination : destinations) destination.claim(arguments.samples, guard);
  if (!arguments.draw.empty() && std::ranges::none_of(destinations, &Destination::takes_pictures)) {
    fail<InputError>("--draw needs somewhere to put the picture; add -o FILE.png or -o FOLDER");
  }
  return destinations;
}

std::string summarise_surround(const std::string& source, const bevformer::Detections& result) {
  constexpr size_t kMostRows = 10;
  const auto& [model, frame, fresh, objects, logits, codes, timing, warnings] = result;
  std::string text =
      fmt::format("{}: {} boxes in {}, {}; {:.0f} ms with {}, {}\n", printable(source),
                  objects.size(), bevformer::frame_id(frame), fresh ? "fresh" : "with history",
                  timing.preprocess + timing.device + timing.postprocess, printable(model.name),
                  name_of(model.precision));
  std::vector<Row> rows = {{"class", "score", "x", "y", "z", "size", "yaw", "m/s"}};
  for (const auto& object : std::span(objects).first(std::min(objects.size(), kMostRows))) {
    const auto [box, velocity] = bevformer::report_box(object, frame);
    const auto tenths = [](float number) { return fmt::format("{:.1f}", number); };
    rows.push_back({std::string(bevformer::kClasses[object.label_id].name),
                    fmt::format("{:.3f}", object.score), tenths(box[0]), tenths(box[1]),
                    tenths(box[2]), fmt::format("{:.1f}x{:.1f}x{:.1f}", box[3], box[4], box[5]),
                    fmt::format("{:.2f}", box[6]), tenths(std::hypot(velocity[0], velocity[1]))});
  }
  if (!objects.empty()) text += format_table(rows, "<>>>>>>>", "  ");
  if (objects.size() > kMostRows)
    text += fmt::format("  and {} more\n", objects.size() - kMostRows);
  return text;
}

/// Everything that can be checked is checked before the model is loaded, which may be a download.
class SurroundCommand {
 public:
  SurroundCommand(const SurroundArguments& arguments, const CommonArguments& common,
                  Console& console)
      : common_(common),
        console_(console),
        overrides_(surround_overrides(arguments)),
        view_(bevformer::parse_view("--draw", arguments.draw.empty() ? "all" : arguments.draw)),
        limits_(bevformer::StreamLimits::from_environment()),
        destinations_(plan_surround_outputs(arguments, common)) {
    limits_.check();
  }

  ExitCode run(const std::vector<std::string>& samples) {
    ExitCode code = kDone;
    for (const std::string& source : samples) {
      throw_if_cancelled(console_.cancellation());
      if (!process(source, samples.size() > 1)) code = kBadInput;
    }
    for (Destination& destination : destinations_) destination.finish();
    return code;
  }

 private:
  /// False if the sample is at fault.
  bool process(const std::string& source, bool has_company) {
    bevformer::Frame frame;
    try {
      frame = bevformer::load_frame(source, overrides_);
    } catch (const InputError& error) {
      console_.error(error.what());
      return false;
    }
    bevformer::Detector& detector = model();
    for (const std::string& doubt : calibration_warnings(frame, detector.networks().config())) {
      warn_once(source, doubt);
    }
    if (has_company && !frame.stream) {
      warn_once(source, "it has no `stream` with the vehicle's pose, so it gets no history");
    }
    console_.status("Looking round " + printable(source));
    bevformer::Detections result;
    try {
      result = detector.detect(std::move(frame), console_.cancellation());
    } catch (const InputError& error) {
      console_.error(quote(source) + ": " + error.what());
      return false;
    }
    if (result.frame.stream) follow_stream(source, *result.frame.stream, result.fresh);
    deliver(source, result);
    return true;
  }

  void warn_once(const std::string& source, const std::string& doubt) {
    if (warned_.insert(doubt).second) console_.warn(quote(source) + ": " + doubt);
  }

  /// Says why a stream lost its history unasked. A shell puts frame10 before frame2, and nuScenes
  /// counts microseconds; either would only make the boxes worse.
  void follow_stream(const std::string& source, const bevformer::StreamStep& step, bool fresh) {
    const auto [last, is_new] = last_times_.try_emplace(step.id);
    const std::optional<double> then = std::exchange(last->second, step.timestamp_s);
    if (is_new || step.reset || !fresh) return;
    const double gap = step.timestamp_s && then ? *step.timestamp_s - *then : 0;
    std::string cause =
        fmt::format("only {} streams keep one; see BEVFORMER_MAX_STREAMS", limits_.max_streams);
    if (gap < 0) {
      cause = "it is earlier than its stream's last frame; samples run in the order given";
    } else if (gap > limits_.max_gap_s) {
      cause = fmt::format(
          "it is more than {:g} s (BEVFORMER_MAX_GAP_S) after its stream's last frame; "
          "timestamp_s is in seconds",
          limits_.max_gap_s);
    }
    warn_once(source, "it starts a fresh history, because " + cause);
  }

  bevformer::Detector& model() {
    if (detector_) return *detector_;
    console_.status("Loading the model");
    const std::string usual =
        environment(bevformer::kWeightsVariable).value_or(std::string(bevformer::kDefaultModel));
    ModelSource source(common_.model, usual);
    return detector_.emplace(bevformer::Detector::load(source), limits_);
  }

  void deliver(const std::string& source, const bevformer::Detections& result) {
    Json record = {{"source", source}};
    record.update(to_json(result));
    const std::string line = dump_json(record) + '\n';
    std::string summary = summarise_surround(source, result);
    for (Destination& destination : destinations_) {
      const std::filesystem::path path = destination.path_for(source);
      const std::string bytes =
          destination.takes_pictures()
              ? encode_image(draw(view_, result.frame, result.objects), output_format(path))
              : line;
      throw_if_cancelled(console_.cancellation());
      destination.write(source, bytes);
      summary += fmt::format("  -> {}\n", printable(path.native()));
    }
    if (common_.json) {
      console_.print(line);
    } else if (destinations_.empty() || !console_.quiet()) {
      console_.print(summary);
    }
  }

  const CommonArguments& common_;
  Console& console_;
  Json overrides_;
  bevformer::View view_;
  bevformer::StreamLimits limits_;
  std::vector<Destination> destinations_;
  std::optional<bevformer::Detector> detector_;
  std::set<std::string> warned_;
  /// By stream.
  std::map<std::string, std::optional<double>> last_times_;
};

}  // namespace

ExitCode run_surround(const SurroundArguments& arguments, const CommonArguments& common,
                      Console& console) {
  if (names_recording(arguments.samples, arguments.recording)) {
    if (!arguments.draw.empty()) fail<InputError>("--draw is for samples, not for a recording");
    return run_on_recording("surround", arguments.samples, arguments.recording,
                            surround_overrides(arguments), common, console);
  }
  return SurroundCommand(arguments, common, console).run(arguments.samples);
}

}  // namespace tapetum::cli
