#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/summaries.h"
#include "media/decode.h"
#include "media/encode.h"
#include "models/catalog/load_sam.h"
#include "models/sam/drawing.h"
#include "models/sam/everything/records.h"
#include "models/sam/sam.h"

namespace tapetum::cli {
namespace {

void check_picture(const std::filesystem::path& path, Drawing drawing) {
  if (drawing == Drawing::kCutout && output_format(path) == ImageFormat::kJpeg) {
    fail<InputError>("a cut-out is transparent, which {} cannot be; use .png or .webp",
                     quote(path.native()));
  }
}

std::vector<Destination> plan_outputs(const SegmentArguments& arguments,
                                      const CommonArguments& common, Drawing drawing) {
  std::vector<std::string> inputs = arguments.images;
  inputs.push_back(arguments.prompts.prompts_file);
  inputs.push_back(arguments.prompts.mask_input_file);
  OutputGuard guard(inputs, common.overwrite);

  std::vector<Destination> destinations;
  bool draws = false;
  for (const std::string& output : common.outputs) {
    const Destination& added =
        destinations.emplace_back(output, arguments.draw.empty() ? ".json" : ".png");
    if (added.takes_pictures()) check_picture(added.path_for(arguments.images.front()), drawing);
    added.claim(arguments.images, guard);
    draws = draws || added.takes_pictures();
  }
  if (!arguments.draw.empty() && !draws) {
    fail<InputError>("--draw needs somewhere to put the picture; add -o FILE.png or -o FOLDER");
  }
  return destinations;
}

void check_everything_is_alone(const SegmentArguments& arguments) {
  const SegmentOptions& options = arguments.options;
  const SegmentOptions usual;
  if (arguments.prompts != PromptArguments{}) {
    fail<InputError>("--everything makes its own prompts, and takes no others");
  }
  if (options.candidates || options.return_logits || options.dedupe_iou ||
      options.threshold != usual.threshold || options.max_instances != usual.max_instances ||
      options.input_size != usual.input_size) {
    fail<InputError>(
        "--everything takes none of --candidates, --return-logits, --dedupe-iou, --threshold, "
        "--max-instances and --input-size; see --pred-iou-thresh and its like");
  }
}

/// Everything that can be checked is checked before the model is loaded, which may be a download.
class SegmentCommand {
 public:
  SegmentCommand(const SegmentArguments& arguments, const CommonArguments& common, Console& console)
      : arguments_(arguments),
        common_(common),
        console_(console),
        mask_format_(parse_mask_format(arguments.mask_format)),
        drawing_(arguments.draw.empty() ? Drawing::kOverlay
                                        : parse_drawing("--draw", arguments.draw)),
        everything_(read_everything(arguments.everything)),
        prompting_(everything_ ? Prompting{} : read_prompting(arguments.prompts)),
        destinations_(plan_outputs(arguments, common, drawing_)) {
    arguments.options.check();
    if (everything_) check_everything_is_alone(arguments);
    if (!arguments.output_mode.empty()) {
      if (!everything_) fail<InputError>("--output-mode goes with --everything");
      output_mode_ = parse_output_mode(arguments.output_mode);
    }
    if (prompting_.earlier && arguments.images.size() > 1) {
      fail<InputError>("--mask-input refines the masks of one image; give only that image");
    }
  }

  ExitCode run() {
    ExitCode code = kDone;
    for (const std::string& source : arguments_.images) {
      throw_if_cancelled(console_.cancellation());
      if (!process(source)) code = kBadInput;
    }
    for (Destination& destination : destinations_) destination.finish();
    return code;
  }

 private:
  /// False if the image is at fault.
  bool process(const std::string& source) {
    const Stopwatch decoding;
    Image image;
    try {
      image = read_image(source);
      if (!everything_) check_fit(source, image);
    } catch (const InputError& error) {
      console_.error(error.what());
      return false;
    }
    const double decode_ms = decoding.elapsed_ms();
    const Sam& sam = model();
    console_.status("Segmenting " + printable(source));
    SegmentOptions options = arguments_.options;
    options.cancellation = console_.cancellation();
    Segmentation result =
        everything_ ? sam.segment_everything(&image, nullptr, *everything_, options.cancellation)
                    : sam.segment(image, prompting_.prompts, options);
    // They are about the prompts, so every image has the same.
    if (!std::exchange(warned_, true)) {
      for (const std::string& warning : result.warnings) console_.warn(warning);
    }
    result.timing.decode = decode_ms;
    deliver(source, image, result);
    return true;
  }

  void check_fit(const std::string& source, const Image& image) const {
    if (const auto& earlier = prompting_.earlier; earlier && earlier->size != image.size()) {
      fail<InputError>("{} is {}x{}, but --mask-input is the result for an image of {}x{}",
                       quote(source), image.width, image.height, earlier->size.width,
                       earlier->size.height);
    }
    try {
      check_prompts(prompting_.prompts, image.width, image.height);
    } catch (const InputError& error) {
      fail<InputError>("{}: {}", quote(source), error.what());
    }
  }

  const Sam& model() {
    if (sam_) return *sam_;
    console_.status("Loading the model");
    ModelOptions options = common_.model;
    options.allows_int8 = !everything_;
    const Sam& sam = sam_.emplace(load_sam(options, prompting_.prompts));
    if (prompting_.earlier && prompting_.earlier->model != sam.identity().name) {
      console_.warn(fmt::format("--mask-input came from {}, whose logits may not suit {}",
                                quote(prompting_.earlier->model), quote(sam.identity().name)));
    }
    return sam;
  }

  std::string json_line(const std::string& source, const Segmentation& result) const {
    Json record = {{"source", source}};
    record.update(to_json(result, output_mode_ ? MaskFormat::kNone : mask_format_));
    if (output_mode_) {
      record.erase("mask_format");
      record.erase("results");
      record["records"] = generator_records(result, *output_mode_);
    }
    return dump_json(record) + '\n';
  }

  void deliver(const std::string& source, const Image& image, const Segmentation& result) {
    const auto takes_json = [](const Destination& place) { return !place.takes_pictures(); };
    const bool needs_json =
        common_.json || std::any_of(destinations_.begin(), destinations_.end(), takes_json);
    const std::string line = needs_json ? json_line(source, result) : "";
    std::vector<std::string> saved;
    for (Destination& destination : destinations_) {
      const std::filesystem::path path = destination.path_for(source);
      const std::string bytes =
          destination.takes_pictures()
              ? encode_image(draw(drawing_, image, result), output_format(path))
              : line;
      throw_if_cancelled(console_.cancellation());
      destination.write(source, bytes);
      saved.push_back(path);
    }
    if (common_.json) {
      console_.print(line);
    } else if (saved.empty() || !console_.quiet()) {
      console_.print(summarise_segmentation(source, result, saved));
    }
  }

  const SegmentArguments& arguments_;
  const CommonArguments& common_;
  Console& console_;
  MaskFormat mask_format_;
  Drawing drawing_;
  std::optional<EverythingOptions> everything_;
  std::optional<OutputMode> output_mode_;
  Prompting prompting_;
  std::vector<Destination> destinations_;
  std::optional<Sam> sam_;
  bool warned_ = false;
};

}  // namespace

ExitCode run_segment(const SegmentArguments& arguments, const CommonArguments& common,
                     Console& console) {
  return SegmentCommand(arguments, common, console).run();
}

}  // namespace tapetum::cli
