// The only file that includes CLI11, which is slow to compile.

#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "base/version.h"
#include "cli/accuracy.h"
#include "cli/analyze.h"
#include "cli/annotate/annotate.h"
#include "cli/building.h"
#include "cli/bundles/commands.h"
#include "cli/bundles/launch.h"
#include "cli/commands.h"
#include "cli/devices/check.h"
#include "cli/lidar/lidar.h"
#include "cli/model_arguments.h"
#include "cli/numbers.h"
#include "cli/reference.h"
#include "cli/run.h"
#include "cli/serve.h"
#include "cli/surround.h"
#include "hub/folders.h"
#include "models/bevformer/files.h"
#include "models/sam/sam.h"

namespace tapetum::cli {
namespace {

constexpr const char* kOverview = R"(Examples:
  tapetum segment photo.jpg --point 220,150 -o mask.png
  tapetum segment --help

Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 model not loaded, 4 inference failed.)";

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

constexpr const char* kConfigExamples = R"(Examples:
  tapetum config -m Xenova/slimsam-77-uniform --precision fp16 -o recipes/slimsam.json)";

constexpr const char* kBuildExamples = R"(Examples:
  tapetum build -m facebook/sam2.1-hiera-tiny --precision fp16 -o tiny
  tapetum segment cat.jpg --point 220,150 -m tiny
  tapetum build -c recipes/slimsam_image-encoder.json -m Xenova/slimsam-77-uniform -o encoder)";

constexpr const char* kPerfExamples = R"(Examples:
  tapetum perf --iterations 10 --warmup 2
  tapetum perf --component image-encoder --duration 5 --warmup 1 --op-tracing
  tapetum perf -m model.onnx --batch-size 4 -o perf.json
  tapetum perf -m facebook/sam-vit-huge --random-weights --iterations 3 --warmup 1 --json)";

constexpr const char* kRunExamples = R"(Examples:
  tapetum run model.onnx --input-data in.npz -o out.npz
  tapetum run Xenova/all-MiniLM-L6-v2/onnx/model.onnx --input-data tokens.npz --json)";

constexpr const char* kEvalExamples = R"(Examples:
  tapetum eval --dataset coco/instances.json
  tapetum eval --dataset my-photos --column prompt_mode=point --samples 20 -o eval.json
  tapetum eval -m image-encoder=encoder.onnx -m prompt-decoder=decoder.onnx --dataset my-photos)";

constexpr const char* kCompareExamples = R"(Examples:
  tapetum compare cat.jpg --point 220,150 --precision int8
  tapetum compare --dataset coco/instances.json -m built/ --reference facebook/sam2.1-hiera-tiny
  tapetum compare -m quantised.onnx --reference model.onnx --input-data in.npz --all-layers)";

constexpr const char* kAnalyzeExamples = R"(Examples:
  tapetum analyze -m model.onnx
  tapetum analyze -m facebook/sam-vit-base --ep all --device all -o analysis.json

The exit code is 1 if a back end cannot run the model; the report is still made.)";

constexpr const char* kInspectExamples = R"(Examples:
  tapetum inspect photo.jpg
  tapetum inspect model.safetensors --json
  tapetum inspect encoder.onnx
  tapetum inspect sample.json
  tapetum inspect scan.pcd
  tapetum inspect drive.mcap
  tapetum inspect facebook/sam-vit-base)";

constexpr const char* kPullExamples = R"(Examples:
  tapetum pull facebook/sam2.1-hiera-tiny
  tapetum segment cat.jpg --point 220,150 --offline)";

/// An unset shell variable leaves an empty value, or the next flag in its place. Neither may pass
/// for the default or for a file's name.
std::string refuse_lost_value(const std::string& value) {
  if (value.starts_with("--")) return fmt::format("a value is missing before {}", value);
  return value.empty() ? "the value is empty" : "";
}

/// CLI11's complaint, reworded where it is obscure.
std::string explain(const CLI::ParseError& error) {
  std::string message = printable(error.what());
  if (error.get_name() != "ArgumentMismatch") return message;
  const std::string flag = message.substr(0, message.find(':'));
  if (message.ends_with("missing")) return flag + " needs a value";
  const bool repeated = to_lower(message).find("at most") != std::string::npos;
  return repeated ? flag + " is given more than once" : message;
}

template <class Target>
CLI::Option* add_text(CLI::App& command, const std::string& names, const std::string& placeholder,
                      Target& target, const std::string& help) {
  CLI::Option* option = command.add_option(names, target, help);
  // Each use of a repeated flag takes one value, so that file names may follow it.
  if (option->nonpositional()) option->allow_extra_args(false);
  return option->type_name(placeholder)->check(refuse_lost_value);
}

CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& placeholder,
                        const std::function<void(const std::string&)>& parse,
                        const std::string& help) {
  return command.add_option_function<std::string>(name, parse, help)->type_name(placeholder);
}

template <class Target>
CLI::Option* add_integer(CLI::App& command, const std::string& name, Target& target,
                         const std::string& help) {
  const auto parse = [name, &target](const std::string& text) {
    target = parse_integer(name, text);
  };
  return add_parsed(command, name, "N", parse, help);
}

/// --no-NAME, for something that is on by default. --NAME is accepted too.
void add_switch(CLI::App& command, const std::string& name, bool& target, const std::string& help) {
  const auto turn_off = [&target] { target = false; };
  command.add_flag_callback("--no-" + name, turn_off, help);
  command.add_flag("--" + name)->group("");
}

void add_flags(CLI::App& command, const std::string& group, const std::vector<Flag>& flags) {
  command.option_defaults()->group(group);
  for (const Flag& flag : flags) {
    if (flag.placeholder.empty()) {
      command.add_flag_callback(
          flag.name, [take = flag.take] { take(""); }, flag.help);
    } else {
      CLI::Option* option = add_parsed(command, flag.name, flag.placeholder, flag.take, flag.help);
      option->check(refuse_lost_value)->trigger_on_parse(flag.repeats);
    }
  }
}

/// CLI11 takes the arguments last first. This also mends `--point 220, 150`, which a shell splits.
std::vector<std::string> prepared(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (const std::string& argument : arguments) {
    const size_t count = words.size();
    const bool in_numbers = count >= 2 && words.back().ends_with(',') &&
                            (words[count - 2] == "--point" || words[count - 2] == "--box");
    if (in_numbers && !parse_numbers(argument + (argument.ends_with(',') ? "0" : "")).empty()) {
      words.back() += argument;
    } else {
      words.push_back(argument);
    }
  }
  return {words.rbegin(), words.rend()};
}

/// What --help says of `command`.
CommandReference reference_to(const CLI::App& command) {
  CommandReference reference{command.get_name(), command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;
    FlagReference flag{.help = option->get_description()};
    if (option->get_positional()) reference.operand = option->get_name(true);
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    if (option->get_items_expected_max() > 0) flag.placeholder = option->get_type_name();
    if (option->get_positional() && flag.names.empty()) flag.placeholder = reference.operand;
    reference.flags.push_back(flag);
  }
  for (const CLI::App* inner : command.get_subcommands([](const CLI::App*) { return true; })) {
    reference.commands.push_back(reference_to(*inner));
  }
  return reference;
}

class CommandLine {
 public:
  explicit CommandLine(Console& console) : console_(console) {
    common_.model.observer = console.observer();
    app_.set_help_flag("-h,--help", "Show this help");
    app_.set_version_flag("--version", fmt::format("tapetum {}", version()));
    add_text(app_, "--generate", "KIND", generate_,
             "Print the manual page (man), or completion for bash, zsh or fish");
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(32);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    add_segment();
    add_lidar();
    add_surround();
    add_run();
    add_annotate();
    add_config();
    add_build();
    add_perf();
    add_compare();
    add_eval();
    add_analyze();
    add_check();
    add_inspect();
    add_serve();
    add_stop();
    add_pull();
    add_package();
    add_push();
    add_sys();
    app_.footer(kOverview);
  }

  ExitCode run(const std::vector<std::string>& arguments) {
    try {
      // The chosen command runs once all the arguments are accepted.
      app_.parse(prepared(arguments));
    } catch (const CLI::CallForVersion& request) {
      console_.print(fmt::format("{}\n", request.what()));
      return kDone;
    } catch (const CLI::CallForHelp&) {
      console_.print(app_.help());
      return kDone;
    } catch (const CLI::ParseError& error) {
      refuse(error);
    }
    if (!generate_.empty()) {
      console_.print(generate_reference(generate_, reference_to(app_)));
    } else if (app_.get_subcommands().empty()) {
      refuse_command("say what to do");
    }
    return code_;
  }

  ServeRequest parse_serve(std::vector<std::string> flags) {
    app_.get_subcommand("serve")->callback([] {});
    flags.insert(flags.begin(), "serve");
    run(flags);
    return {serve_, common_};
  }

 private:
  [[noreturn]] void refuse_command(const std::string& problem) {
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands([](CLI::App*) { return true; })) {
      names.push_back(command->get_name());
    }
    fail<InputError>("{}; the commands are {}; see 'tapetum --help'", problem, join(names));
  }

  [[noreturn]] void refuse(const CLI::ParseError& error) {
    const std::vector<std::string> extras = app_.remaining(true);
    const std::string problem =
        extras.empty() ? explain(error) : "unexpected argument " + quote(extras.front());
    if (app_.get_subcommands().empty()) refuse_command(problem);
    fail<InputError>("{}; see 'tapetum {} --help'", problem,
                     app_.get_subcommands().front()->get_name());
  }

  CLI::App& add_command(const std::string& name, const std::string& job, const char* footer) {
    return *app_.add_subcommand(name, job)->group("Commands")->footer(footer);
  }

  void add_model_flags(CLI::App& command, const std::string& names, const std::string& help) {
    command.option_defaults()->group("Model");
    ModelOptions& model = common_.model;
    add_text(command, names, "NAME", model.model, help);
    add_hub_flags(command);
  }

  void add_hub_flags(CLI::App& command) {
    ModelOptions& model = common_.model;
    add_text(command, "--revision", "REV", model.revision, "The hub's branch, tag or commit");
    add_text(command, "--variant", "NAME", model.variant, "For PTv3: seg_det (the default) or seg");
    command.add_flag("--offline", model.offline, "Use only what has been downloaded");
  }

  /// For the commands that also take a model as its graphs.
  void add_composite_flags(CLI::App& command) {
    command.option_defaults()->group("Model");
    const auto set_model = [this](const std::vector<std::string>& words) {
      name_model("-m", words, common_.model);
    };
    command
        .add_option_function<std::vector<std::string>>(
            "-m,--model", set_model,
            fmt::format("Hub id, folder, or each ROLE=PATH (default: {})", Sam::kDefaultModel))
        ->allow_extra_args(false)
        ->type_name("NAME")
        ->check(refuse_lost_value);
    const auto set_id = [this](const std::string& id) { name_processing(id, common_.model); };
    add_parsed(command, "--model-id", "NAME", set_id, "The model whose processing the graphs need")
        ->check(refuse_lost_value);
    add_hub_flags(command);
  }

  void add_engine_flags(CLI::App& command) {
    add_composite_flags(command);
    add_session_flags(command);
  }

  void add_session_flags(CLI::App& command) {
    SessionOptions& session = common_.model.session;
    const auto set_precision = [&session](const std::string& name) {
      session.precision = parse_precision(name);
    };
    add_parsed(command, "--precision", "NAME", set_precision,
               "auto (the default; also fast), fp32 (also accurate), bf16, int8 or fp16 (storage)");
    add_text(command, "--device", "NAME", session.device,
             "cpu, gpu, npu or tenstorrent (default: TAPETUM_DEVICE, or cpu)");
    add_text(command, "--ep", "NAME", session.provider, "Execution provider; sys lists them");
    const auto set_option = [&session](const std::string& text) {
      const size_t equals = text.find('=');
      if (equals == 0 || equals == std::string::npos) {
        fail<InputError>("--device-option {} must be KEY=VALUE, as in device_id=1", quote(text));
      }
      session.device_options[text.substr(0, equals)] = text.substr(equals + 1);
    };
    add_parsed(command, "--device-option", "KEY=VALUE", set_option,
               "For the back end or provider, such as device_id=1; may be repeated")
        ->trigger_on_parse();
    add_integer(command, "--threads", session.threads, "Default: one for each available CPU");
  }

  void add_output_flags(CLI::App& command, const std::string& help = "Save the report as JSON") {
    command.option_defaults()->group("Output");
    add_text(command, "-o,--output", "PATH", common_.outputs, help);
    command.add_flag("--overwrite", common_.overwrite, "Replace files that exist");
    command.add_flag("--json", common_.json, "Print JSON in place of the summary");
    command.add_flag_callback(
        "-q,--quiet", [this] { console_.set_quiet(); },
        "No progress or warnings, and with -o no summary");
    command.add_flag_callback(
        "--no-color", [this] { console_.disable_colour(); }, "No colour; so does setting NO_COLOR");
  }

  static void add_prompt_flags(CLI::App& command, PromptArguments& prompts) {
    command.option_defaults()->group("Prompts");
    add_text(command, "--point", "X,Y[,0|1]", prompts.points,
             "A pixel on the object or, with 0, off it");
    add_text(command, "--box", "X0,Y0,X1,Y1", prompts.boxes, "A box around an object");
    add_text(command, "--prompts", "FILE.json", prompts.prompts_file,
             R"(A list of prompts, such as {"points", "labels", "box"})");
  }

  static void add_phrase_flags(CLI::App& command, PromptArguments& prompts) {
    add_text(command, "--text", "PHRASE", prompts.texts, "A short noun phrase, such as 'red car'");
    add_text(command, "--example-box", "X0,Y0,X1,Y1[,0]", prompts.example_boxes,
             "Find things like this one or, with 0, leave them out");
  }

  static void add_match_flags(CLI::App& command, SegmentOptions& options) {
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
    add_integer(command, "--input-size", options.input_size,
                "Refuse a model that sees another size");
  }

  void add_segment() {
    CLI::App& command =
        add_command("segment", "Masks from clicks, boxes and phrases", kSegmentExamples);
    add_text(command, "IMAGE", "", segment_.images, "JPEG, PNG, WebP, TIFF or BMP")->required();
    add_prompt_flags(command, segment_.prompts);
    add_phrase_flags(command, segment_.prompts);
    add_text(command, "--mask-input", "RESULT.json", segment_.prompts.mask_input_file,
             "Refine a result that was saved with --return-logits");
    add_match_flags(command, segment_.options);
    add_flags(command, "Everything", everything_flags(segment_.everything));
    add_text(command, "--output-mode", "NAME", segment_.output_mode,
             "Meta's records in JSON: uncompressed_rle or coco_rle");
    add_engine_flags(command);
    add_output_flags(command, ".png, .jpg, .webp, .json, .jsonl, a folder or a {stem} pattern");
    add_text(command, "--draw", "KIND", segment_.draw, "overlay (the default), cutout or mask");
    add_text(command, "--mask-format", "NAME", segment_.mask_format,
             "In JSON: rle (the default), png, polygon or none");
    command.add_flag("--candidates", segment_.options.candidates,
                     "All the model's masks, best first");
    command.add_flag("--return-logits", segment_.options.return_logits,
                     "Keep what --mask-input needs");
    command.callback([this] { code_ = run_segment(segment_, common_, console_); });
  }

  static void add_recording_flags(CLI::App& command, RecordingArguments& recording,
                                  const std::string& usual_rate) {
    command.option_defaults()->group("Recording (-o takes .jsonl, .mcap or .rrd)");
    add_text(command, "--start", "SECONDS", recording.start, "Skip this much of it");
    add_text(command, "--end", "SECONDS", recording.end, "Stop this long after its beginning");
    add_text(command, "--rate", "HZ", recording.rate,
             "Frames to take from each second, or 0 for all (default: " + usual_rate + ")");
  }

  void add_lidar() {
    CLI::App& command =
        add_command("lidar", "Label LiDAR points and find 3D boxes", kLidarExamples);
    add_text(command, "CLOUD", "", lidar_.clouds, "PCD, PLY, .bin, .npy, .npz, .cdr or a ROS 2 bag")
        ->required();
    command.option_defaults()->group("Cloud and result");
    for (const LidarFlag& flag : kLidarFlags) {
      add_text(command, flag.name, flag.placeholder, lidar_.*flag.value, flag.help);
    }
    add_switch(command, "detection", lidar_.run_detection, "Only label the points");
    add_recording_flags(command, lidar_.recording, "0");
    add_text(command, "--topic", "NAME", lidar_.recording.topic, "If several hold PointCloud2");
    add_engine_flags(command);
    command.get_option("--model")->description(
        "Hub id, folder, or each ROLE=PATH (default: AutowareFoundation/ptv3)");
    add_output_flags(command,
                     ".png, .pcd, .ply, .npz, .json, .jsonl, a folder or a {stem} pattern");
    command.callback([this] { code_ = run_lidar(lidar_, common_, console_); });
  }

  void add_surround() {
    CLI::App& command = add_command("surround", "3D boxes from six cameras", kSurroundExamples);
    add_text(command, "SAMPLE", "", surround_.samples, "A frame's manifest in JSON, or a ROS 2 bag")
        ->required();
    command.option_defaults()->group("Boxes");
    const auto set_threshold = [this](const std::string& text) {
      surround_.score_threshold = parse_number(text);
      if (!surround_.score_threshold)
        fail<InputError>("--score-threshold {} is not a number", quote(text));
    };
    add_parsed(command, "--score-threshold", "SCORE", set_threshold, "From 0 to 1 (default: 0.2)");
    add_integer(command, "--max-num", surround_.max_num, "The most boxes (default: 300)");
    command.add_flag("--physical-boxes", surround_.physical_boxes,
                     "Length, width and heading, not Autoware's convention");
    add_text(command, "--output-frame", "NAME", surround_.output_frame,
             "LIDAR_TOP (the default) or base_link");
    add_text(command, "--can-bus-layout", "NAME", surround_.can_bus_layout,
             "default, training or node");
    add_recording_flags(command, surround_.recording, "2");
    add_text(command, "--rig", "FILE.yaml", surround_.recording.rig, "Each camera's topic");
    command.add_flag("--undistort", surround_.recording.undistort, "Remove the lenses' distortion");
    add_engine_flags(command);
    command.get_option("--model")->description(
        fmt::format("Hub id, folder or checkpoint (default: {})", bevformer::kDefaultModel));
    add_output_flags(command, ".png, .jpg, .webp, .json, .jsonl, a folder or a {stem} pattern");
    add_text(command, "--draw", "KIND", surround_.draw, "all (the default), bev or cameras");
    command.add_flag("--return-raw", surround_.return_raw, "In JSON, add every query's outputs");
    command.callback([this] { code_ = run_surround(surround_, common_, console_); });
  }

  void add_serve() {
    CLI::App& command = add_command("serve", "Answer requests over HTTP", kServeExamples);
    add_text(command, "BUNDLE", "", serve_.subject, "A bundle's folder or hub id, in place of -m");
    add_engine_flags(command);
    add_flags(command, "Server", serve_flags(serve_));
    command.add_flag("-d,--detach", serve_.detach, "Return once it is ready; stop ends it");
    command.add_flag("--json", common_.json, "Log in JSON");
    command.add_flag_callback(
        "-q,--quiet", [this] { console_.set_quiet(); }, "Log only the server's own failures");
    command.callback([this] { code_ = run_serve(serve_, common_, console_); });
  }

  void add_annotate() {
    CLI::App& command = add_command("annotate", "Label a folder of photos", kAnnotateExamples);
    add_text(command, "FOLDER", "", annotate_.options.folder, "With its sub-folders")->required();
    add_flags(command, "Prompts", labelling_flags(annotate_));
    add_flags(command, "Everything", everything_flags(annotate_.everything));
    add_flags(command, "Run", annotate_run_flags(annotate_));
    add_engine_flags(command);
    add_output_flags(command, "A .json file or, for yolo and png, a folder");
    add_flags(command, "Output", label_format_flags(annotate_));
    command.callback([this] { code_ = run_annotate(annotate_, common_, console_); });
  }

  void add_run() {
    CLI::App& command = add_command("run", "Run any ONNX graph on arrays", kRunExamples);
    add_text(command, "--input-data", "IN.npz", input_data_, "An array for each input, by name");
    add_model_flags(command, "MODEL,-m,--model", "A .onnx file, or org/name/path.onnx on the hub");
    command.get_option("--model")->required();
    add_session_flags(command);
    command.get_option("--precision")
        ->description("fp32 (the default; also accurate or auto), bf16 or int8");
    add_output_flags(command, "Save the outputs as .npz");
    command.callback([this] { run_onnx(input_data_, common_, console_); });
  }

  void add_recipe_flags(CLI::App& command, RecipeArguments& recipe, const std::string& help) {
    add_text(command, "-c,--config", "RECIPE.json", recipe.file, help);
    command.add_flag("--no-quant,--no-quantize", recipe.overrides.no_quant,
                     "Keep float32 weights, whatever the recipe says");
    command.add_flag("--no-compile", recipe.overrides.no_compile,
                     "Pass over the recipe's compile settings");
    command.add_flag("--no-optimize", recipe.overrides.no_optimize, "Do not fold constants");
    // winml's names for the defaults.
    command.add_flag("--quant,--quantize,--optimize,--analyze,--no-rebuild,--no-use-cache")
        ->group("");
    // winml's, which are refused with the reason and left out of the help.
    const auto refuse_flag = [&command](const std::string& name, const char* reason) {
      const auto explain = [name, reason](const std::vector<std::string>&) {
        fail<InputError>("{} is not supported: {}", name, reason);
      };
      command.add_option_function<std::vector<std::string>>(name, explain)
          ->expected(0, 1)
          ->group("");
    };
    refuse_flag("--compile", "graphs are compiled when they are loaded");
    for (const char* name :
         {"--shape-config", "--input-specs", "--dynamic-axes", "--export-config"}) {
      refuse_flag(name, "each model has one exported form");
    }
    add_engine_flags(command);
    command.get_option("--model")->description("Hub id, folder, .onnx file, or each ROLE=PATH");
    command.get_option("--precision")->description("How to store the weights: fp32 or fp16");
  }

  void add_config() {
    CLI::App& command =
        add_command("config", "Write a build recipe for each of a model's graphs", kConfigExamples);
    add_text(command, "-t,--task", "NAME", config_.task, "Default: the model's own");
    add_recipe_flags(command, config_.recipe, "A recipe whose settings to start from");
    add_output_flags(command, "Save as PATH, or for several roles as STEM_ROLE.json");
    command.callback([this] { run_config(config_, common_, console_); });
  }

  void add_build() {
    CLI::App& command =
        add_command("build", "Make a model into portable ONNX artifacts", kBuildExamples);
    add_text(command, "--submodel", "ROLE", build_.submodel, "Build only this one");
    command.add_flag("--no-analyze", build_.no_analyze, "Leave out analyze_result.json");
    add_recipe_flags(command, build_.recipe, "Ours or winml's (default: every role, in fp32)");
    add_output_flags(command, "The artifact's folder");
    const auto add_output = [this](const std::string& path) { common_.outputs.push_back(path); };
    add_parsed(command, "--output-dir", "PATH", add_output, "")->group("");
    command.add_flag("--use-cache", build_.use_cache, "Build under ~/.cache/tapetum, not in -o");
    command.add_flag("--rebuild", build_.rebuild, "Build even if it is up to date");
    command.callback([this] { run_build(build_, common_, console_); });
  }

  void add_perf() {
    CLI::App& command = add_command("perf", "Time a model and its components", kPerfExamples);
    CLI::Option* iterations =
        add_integer(command, "--iterations", perf_.iterations, "Timed runs (default: 100)");
    add_integer(command, "--warmup", perf_.warmup, "Runs before the timed ones (default: 10)");
    const auto set_duration = [this](const std::string& text) {
      perf_.duration = parse_number(text);
      if (!perf_.duration)
        fail<InputError>("--duration {} is not a number of seconds", quote(text));
    };
    add_parsed(command, "--duration", "SECONDS", set_duration, "Keep running for this long")
        ->excludes(iterations);
    add_text(command, "--component,--submodel", "ROLE", perf_.component,
             "Load and time only this one, such as image-encoder or prompt-decoder");
    const auto set_tracing = [this](const std::string& level) {
      const std::string word = to_lower(level);
      if (!word.empty() && word != "basic" && word != "detail") {
        fail<InputError>("--op-tracing takes basic or detail, not {}", quote(level));
      }
      perf_.op_tracing = word == "detail" ? TraceDetail::kDetail : TraceDetail::kBasic;
    };
    add_parsed(command, "--op-tracing", "[basic|detail]", set_tracing,
               "Add the time and GFLOP/s of each operator, or of each node")
        ->expected(0, 1);
    add_integer(command, "--top-k", perf_.top_k, "List only the slowest operators");
    command.add_flag("--fresh-inputs", perf_.fresh_inputs,
                     "Time the first click on an image, not a later one");
    add_text(command, "--image", "FILE", perf_.image, "Also time whole calls, from file to mask");
    add_switch(command, "memory", perf_.memory, "Leave out the peak memory of loading");
    add_text(command, "--task", "NAME", perf_.task, "Checked against the model's");
    add_input_flags(command, perf_.inputs);
    add_engine_flags(command);
    add_random_weights_flag(command);
    add_report_flags(command);
    command.callback([this] { run_perf(perf_, common_, console_); });
  }

  void add_random_weights_flag(CLI::App& command) {
    command.add_flag("--random-weights", common_.model.random_weights,
                     "Make up the weights; needs only the configuration");
  }

  /// The output flags, with winml's spelling of --json.
  void add_report_flags(CLI::App& command) {
    add_output_flags(command);
    const auto set_format = [this](const std::string& name) {
      const std::string word = to_lower(name);
      if (word != "json" && word != "text" && word != "table") {
        fail<InputError>("--format must be text or json, not {}", quote(name));
      }
      if (word == "json") common_.json = true;
    };
    add_parsed(command, "-f,--format", "NAME", set_format, "text (the default) or json");
  }

  static void add_input_flags(CLI::App& command, InputOptions& inputs) {
    command.option_defaults()->group("Inputs of a lone .onnx file");
    add_text(command, "--input-data", "IN.npz", inputs.input_data,
             "An array for each input (default: made-up numbers)");
    add_integer(command, "--batch-size", inputs.batch_size, "The first axis, if free (default: 1)");
    add_text(command, "--shape-config", "FILE.json", inputs.shape_config,
             R"(Other free sizes, as in {"height": 224})");
  }

  void add_dataset_flags(CLI::App& command) {
    command.option_defaults()->group("Data set");
    SampleOptions& sampling = accuracy_.options.sampling;
    add_text(command, "--dataset", "PATH", sampling.location.path,
             "A COCO .json file, a folder with images/ and masks/, a .parquet file or a hub id");
    add_text(command, "--dataset-revision", "REV", sampling.location.revision,
             "The branch, tag or commit of one on the hub (default: main)");
    add_text(command, "--dataset-name", "NAME", sampling.location.subset,
             "The subset of one on the hub, if it has several");
    add_text(command, "--split", "NAME", sampling.location.split,
             "The part to use, if it is divided (default: validation)");
    add_integer(command, "--samples", sampling.samples, "Default: all of a COCO file, or else 100");
    add_switch(command, "shuffle", sampling.shuffle, "Take the first samples, not random ones");
    add_integer(command, "--seed", sampling.seed, "Default: 42");
    add_text(command, "--column", "KEY=VALUE", accuracy_.columns,
             "Such as prompt_mode=point; eval --schema lists them");
    add_text(command, "--task", "NAME", accuracy_.task, "mask-generation");
    // For winml's scripts: nothing is ever streamed.
    command.add_flag("--no-streaming")->group("");
  }

  void add_reference_flags(CLI::App& command) {
    command.option_defaults()->group("Reference");
    SessionOptions& session = accuracy_.reference_session;
    add_text(command, "--reference", "NAME", accuracy_.reference, "As for -m (default: the model)");
    const auto set_precision = [&session](const std::string& name) {
      session.precision = parse_precision(name);
    };
    add_parsed(command, "--reference-precision", "NAME", set_precision, "Default: fp32");
    add_text(command, "--reference-device", "NAME", session.device, "Default: cpu");
    add_text(command, "--reference-ep", "NAME", session.provider, "Default: the device's own");
    DivergenceOptions& divergence = accuracy_.options.divergence;
    add_integer(command, "--threshold-db", divergence.threshold_db,
                "A layer diverges below this SQNR (default: 40, or 1%)");
    command.add_flag("--all-layers", divergence.all_layers, "Measure every layer");
    add_input_flags(command, accuracy_.options.inputs);
  }

  void add_compare() {
    CLI::App& command = add_command(
        "compare", "Check a model against another precision or artifact", kCompareExamples);
    add_text(command, "IMAGE", "", accuracy_.options.images,
             "To compare on; without prompts, each gets nine clicks");
    add_prompt_flags(command, accuracy_.prompts);
    add_dataset_flags(command);
    add_engine_flags(command);
    add_reference_flags(command);
    add_report_flags(command);
    command.callback([this] { run_compare(accuracy_, common_, console_); });
  }

  void add_eval() {
    CLI::App& command = add_command("eval", "Score a model's masks against labels", kEvalExamples);
    add_text(command, "--mode", "NAME", accuracy_.mode,
             "onnx (the default), or compare to act as that command");
    command.add_flag("--schema", accuracy_.schema, "Describe the data sets that it reads");
    add_dataset_flags(command);
    add_engine_flags(command);
    add_reference_flags(command);
    add_report_flags(command);
    command.callback([this] { run_eval(accuracy_, common_, console_); });
  }

  void add_analyze() {
    CLI::App& command = add_command(
        "analyze", "Count a model's operators, and say how each would run", kAnalyzeExamples);
    add_engine_flags(command);
    command.get_option("--device")
        ->description("A device, or all (default: TAPETUM_DEVICE, or cpu)");
    command.get_option("--ep")->description("An execution provider, or all");
    add_random_weights_flag(command);
    add_report_flags(command);
    command.callback([this] { code_ = run_analyze(common_, console_); });
  }

  void add_check() {
    CLI::App& command =
        add_command("check", "Check a device against the CPU, and time both", kCheckExamples);
    add_integer(command, "--iterations", check_.iterations, "Timed runs (default: 3)");
    add_engine_flags(command);
    add_random_weights_flag(command);
    add_report_flags(command);
    command.callback([this] { code_ = run_check(check_, common_, console_); });
  }

  void add_inspect() {
    CLI::App& command =
        add_command("inspect", "Say what an image, a cloud, a bag, a weights file or a model is",
                    kInspectExamples);
    add_model_flags(command, "THING,-m,--model",
                    "A file, folder or hub id; no weights are fetched");
    add_output_flags(command);
    command.callback([this] { run_inspect(common_, console_); });
  }

  void add_pull() {
    CLI::App& command = add_command(
        "pull", "Download a model or a bundle now, and print its folder", kPullExamples);
    add_model_flags(command, "ID,-m,--model", "Hub id, as in org/name, or a bundle's folder");
    // tt-model's name for what always happens here.
    command.add_flag("--with-weights")->group("");
    add_output_flags(command);
    command.callback([this] { run_pull(common_, console_); });
  }

  void add_stop() {
    CLI::App& command = add_command("stop", "End a detached server, or a bundle's", kStopExamples);
    add_text(command, "NAME", "", bundle_.subject, "The server's name, or its bundle");
    add_integer(command, "--timeout", bundle_.stop_seconds,
                "Seconds to let it finish before it is killed (default: 120)");
    add_output_flags(command);
    command.callback([this] { run_stop(bundle_, common_, console_); });
  }

  void add_package() {
    CLI::App& command =
        add_command("package", "Make a bundle from a tt-model.yaml", kPackageExamples);
    bundles::PackageOptions& options = bundle_.package;
    const auto add_path = [&command](const std::string& name, const std::string& placeholder,
                                     std::filesystem::path& target, const std::string& help) {
      const auto set = [&target](const std::string& text) { target = expand_home(text); };
      return add_parsed(command, name, placeholder, set, help)->check(refuse_lost_value);
    };
    add_path("--container", "FILE.yaml", options.manifest, "The manifest, of schema 5.1")
        ->required();
    add_path("--out", "DIR", options.out, "The bundle becomes DIR/NAME")->required();
    add_path("--wheel", "FILE.whl", options.wheel, "Tapetum's wheel, to install in the image");
    add_text(command, "--builder", "NAME", options.builder,
             "For the image: auto (the default), docker, podman, buildah or none");
    add_switch(command, "verify", options.verify, "Without an image, leave the checks out too");
    command.add_flag("--offline", common_.model.offline, "Pin the weights from the cache");
    add_output_flags(command);
    command.callback([this] { run_package(bundle_, common_, console_); });
  }

  void add_push() {
    CLI::App& command = add_command("push", "Upload a bundle to the hub", kPushExamples);
    add_text(command, "DIR", "", bundle_.subject, "The bundle's folder")->required();
    add_text(command, "--repo", "ORG/NAME", bundle_.push.repo, "Default: the manifest's");
    command.add_flag("--public", bundle_.push.make_public, "Otherwise a new repository is private");
    command.add_flag("--publish", bundle_.push.publish,
                     "Make it public, and list it in tt-model's catalogue");
    add_output_flags(command);
    command.callback([this] { run_push(bundle_, common_, console_); });
  }

  void add_sys() {
    CLI::App& command = add_command("sys", "Describe this machine and its back ends", "");
    add_output_flags(command);
    command.callback([this] { run_sys(common_, console_); });
  }

  Console& console_;
  CLI::App app_{"Tapetum runs perception models, fast.", "tapetum"};
  CommonArguments common_;
  SegmentArguments segment_;
  LidarArguments lidar_;
  ServeArguments serve_;
  SurroundArguments surround_;
  BundleArguments bundle_;
  ConfigArguments config_;
  BuildArguments build_;
  AnnotateArguments annotate_;
  PerfOptions perf_;
  CheckOptions check_;
  AccuracyArguments accuracy_;
  std::string input_data_;
  std::string generate_;
  ExitCode code_ = kDone;
};

}  // namespace

ServeRequest parse_hosted_serve(const std::vector<std::string>& flags, Console& console) {
  ServeRequest request = resolve_subject(CommandLine(console).parse_serve(flags));
  if (request.arguments.named.empty()) take_launch_variables(request.common.model);
  resolve_placement(request.common.model.session);
  return request;
}

ExitCode run(const std::vector<std::string>& arguments, const Streams& streams) {
  Console console(streams);
  const auto report = [&](ExitCode code, std::string_view message) {
    console.error(message);
    return code;
  };
  try {
    return CommandLine(console).run(arguments);
  } catch (const Cancelled&) {
    return report(kInterrupted, "interrupted");
  } catch (const InputError& error) {
    return report(kBadInput, error.what());
  } catch (const ModelError& error) {
    return report(kModelNotLoaded, error.what());
  } catch (const InferenceError& error) {
    return report(kInferenceFailed, error.what());
  } catch (const Error& error) {
    return report(kFailed, error.what());
  } catch (const std::bad_alloc&) {
    return report(kFailed, "there is not enough memory; try a smaller image or fewer prompts");
  } catch (const std::exception& error) {
    return report(kFailed, printable(error.what()));
  }
}

}  // namespace tapetum::cli
