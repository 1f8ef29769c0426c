#include "base/text.h"
#include "cli/annotate/annotate.h"
#include "cli/lidar/lidar.h"
#include "cli/parser/parser.h"
#include "cli/run.h"
#include "cli/surround.h"
#include "models/bevformer/files.h"

namespace tapetum::cli {
namespace {

constexpr const char* kSegmentExamples =
    R"(Coordinates are pixels of the upright image, from its top left. All points, with at most one box,
describe one object; several boxes are several objects. Each --text finds all that it names, and
makes facebook/sam3 the default model.

Examples:
  tapetum segment cat.jpg --point 220,150 -o mask.png
  tapetum segment cat.jpg --point 220,150 --point 20,20,0 --draw cutout -o cat.png
  tapetum segment street.jpg --box 10,40,200,300 --box 250,60,420,310 --json
  tapetum segment street.jpg --text car --text bicycle -o found.png
  tapetum segment street.jpg --everything -o all.png -o all.json
  tapetum segment frames/*.jpg --prompts objects.json -o 'out/{stem}.png' -o all.jsonl)";

constexpr const char* kRunExamples = R"(Examples:
  tapetum run model.onnx --input-data in.npz -o out.npz
  tapetum run Xenova/all-MiniLM-L6-v2/onnx/model.onnx --input-data tokens.npz --json)";

void add_phrase_flags(CLI::App& command, PromptArguments& prompts) {
  add_text(command, "--text", "PHRASE", prompts.texts, "A short noun phrase, such as 'red car'");
  add_text(command, "--example-box", "X0,Y0,X1,Y1[,0]", prompts.example_boxes,
           "Find things like this one or, with 0, leave them out");
}

void add_match_flags(CLI::App& command, SegmentOptions& options) {
  const auto add_fraction = [&](const std::string& name, auto& target, const std::string& help) {
    const auto parse = [name, &target](const std::string& text) {
      const std::optional<double> number = parse_number(text);
      if (!number) fail<InputError>("{} must be a number, not {}", name, quote(text));
      check_fraction(name, *number);
      target = static_cast<float>(*number);
    };
    add_parsed(command, name, "0..1", parse, help);
  };
  add_fraction("--threshold", options.threshold, "The score that a match must pass; 0.5");
  add_integer(command, "--max-instances", options.max_instances, "For each prompt; 50");
  add_fraction("--dedupe-iou", options.dedupe_iou,
               "Of two phrases' masks that overlap more, keep the better");
  add_integer(command, "--input-size", options.input_size, "Refuse a model that sees another size");
}

void add_recording_flags(CLI::App& command, RecordingArguments& recording,
                         const std::string& usual_rate) {
  command.option_defaults()->group("Recording (-o takes .jsonl, .mcap or .rrd)");
  add_text(command, "--start", "SECONDS", recording.start, "Skip this much of it");
  add_text(command, "--end", "SECONDS", recording.end, "Stop this long after its beginning");
  add_text(command, "--rate", "HZ", recording.rate,
           "Frames to take from each second, or 0 for all (default: " + usual_rate + ")");
}

void add_segment(Parser& parser) {
  auto& segment = parser.hold<SegmentArguments>();
  CLI::App& command =
      parser.add_command("segment", "Masks from clicks, boxes and phrases", kSegmentExamples);
  add_text(command, "IMAGE", "", segment.images, "JPEG, PNG, WebP, TIFF or BMP")->required();
  add_prompt_flags(command, segment.prompts);
  add_phrase_flags(command, segment.prompts);
  add_text(command, "--mask-input", "RESULT.json", segment.prompts.mask_input_file,
           "Refine a result that was saved with --return-logits");
  add_match_flags(command, segment.options);
  add_flags(command, "Everything", everything_flags(segment.everything));
  add_text(command, "--output-mode", "NAME", segment.output_mode,
           "Meta's records in JSON: uncompressed_rle or coco_rle");
  parser.add_engine_flags(command);
  parser.add_output_flags(command,
                          ".png, .jpg, .webp, .json, .jsonl, a folder or a {stem} pattern");
  add_text(command, "--draw", "KIND", segment.draw, "overlay (the default), cutout or mask");
  add_text(command, "--mask-format", "NAME", segment.mask_format,
           "In JSON: rle (the default), png, polygon or none");
  command.add_flag("--candidates", segment.options.candidates, "All the model's masks, best first");
  command.add_flag("--return-logits", segment.options.return_logits,
                   "Keep what --mask-input needs");
  command.callback([&] { parser.code = run_segment(segment, parser.common, parser.console); });
}

void add_lidar(Parser& parser) {
  auto& lidar = parser.hold<LidarArguments>();
  CLI::App& command =
      parser.add_command("lidar", "Label LiDAR points and find 3D boxes", kLidarExamples);
  add_text(command, "CLOUD", "", lidar.clouds, "PCD, PLY, .bin, .npy, .npz, .cdr or a ROS 2 bag")
      ->required();
  command.option_defaults()->group("Cloud and result");
  for (const LidarFlag& flag : kLidarFlags) {
    add_text(command, flag.name, flag.placeholder, lidar.*flag.value, flag.help);
  }
  add_switch(command, "detection", lidar.run_detection, "Only label the points");
  add_recording_flags(command, lidar.recording, "0");
  add_text(command, "--topic", "NAME", lidar.recording.topic, "If several hold PointCloud2");
  parser.add_engine_flags(command);
  command.get_option("--model")->description(
      "Hub id, folder, or each ROLE=PATH (default: AutowareFoundation/ptv3)");
  parser.add_output_flags(command,
                          ".png, .pcd, .ply, .npz, .json, .jsonl, a folder or a {stem} pattern");
  command.callback([&] { parser.code = run_lidar(lidar, parser.common, parser.console); });
}

void add_surround(Parser& parser) {
  auto& surround = parser.hold<SurroundArguments>();
  CLI::App& command =
      parser.add_command("surround", "3D boxes from six cameras", kSurroundExamples);
  add_text(command, "SAMPLE", "", surround.samples, "A frame's manifest in JSON, or a ROS 2 bag")
      ->required();
  command.option_defaults()->group("Boxes");
  const auto set_threshold = [&](const std::string& text) {
    surround.score_threshold = parse_number(text);
    if (!surround.score_threshold)
      fail<InputError>("--score-threshold {} is not a number", quote(text));
  };
  add_parsed(command, "--score-threshold", "SCORE", set_threshold, "From 0 to 1 (default: 0.2)");
  add_integer(command, "--max-num", surround.max_num, "The most boxes (default: 300)");
  command.add_flag("--physical-boxes", surround.physical_boxes,
                   "Length, width and heading, not Autoware's convention");
  add_text(command, "--output-frame", "NAME", surround.output_frame,
           "LIDAR_TOP (the default) or base_link");
  add_text(command, "--can-bus-layout", "NAME", surround.can_bus_layout,
           "default, training or node");
  add_recording_flags(command, surround.recording, "2");
  add_text(command, "--rig", "FILE.yaml", surround.recording.rig, "Each camera's topic");
  command.add_flag("--undistort", surround.recording.undistort, "Remove the lenses' distortion");
  parser.add_engine_flags(command);
  command.get_option("--model")->description(
      fmt::format("Hub id, folder or checkpoint (default: {})", bevformer::kDefaultModel));
  parser.add_output_flags(command,
                          ".png, .jpg, .webp, .json, .jsonl, a folder or a {stem} pattern");
  add_text(command, "--draw", "KIND", surround.draw, "all (the default), bev or cameras");
  command.add_flag("--return-raw", surround.return_raw, "In JSON, add every query's outputs");
  command.callback([&] { parser.code = run_surround(surround, parser.common, parser.console); });
}

void add_run(Parser& parser) {
  auto& input_data = parser.hold<std::string>();
  CLI::App& command = parser.add_command("run", "Run any ONNX graph on arrays", kRunExamples);
  add_text(command, "--input-data", "IN.npz", input_data, "An array for each input, by name");
  parser.add_model_flags(command, "MODEL,-m,--model",
                         "A .onnx file, or org/name/path.onnx on the hub");
  command.get_option("--model")->required();
  parser.add_session_flags(command);
  command.get_option("--precision")
      ->description("fp32 (the default; also accurate or auto), bf16 or int8");
  parser.add_output_flags(command, "Save the outputs as .npz");
  command.callback([&] { run_onnx(input_data, parser.common, parser.console); });
}

void add_annotate(Parser& parser) {
  auto& annotate = parser.hold<AnnotateArguments>();
  CLI::App& command = parser.add_command("annotate", "Label a folder of photos", kAnnotateExamples);
  add_text(command, "FOLDER", "", annotate.options.folder, "With its sub-folders")->required();
  add_flags(command, "Prompts", labelling_flags(annotate));
  add_flags(command, "Everything", everything_flags(annotate.everything));
  add_flags(command, "Run", annotate_run_flags(annotate));
  parser.add_engine_flags(command);
  parser.add_output_flags(command, "A .json file or, for yolo and png, a folder");
  add_flags(command, "Output", label_format_flags(annotate));
  command.callback([&] { parser.code = run_annotate(annotate, parser.common, parser.console); });
}

}  // namespace

void add_task_commands(Parser& parser) {
  add_segment(parser);
  add_lidar(parser);
  add_surround(parser);
  add_run(parser);
  add_annotate(parser);
}

}  // namespace tapetum::cli
