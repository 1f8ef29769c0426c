#include "base/text.h"
#include "cli/accuracy.h"
#include "cli/analyze.h"
#include "cli/building.h"
#include "cli/devices/check.h"
#include "cli/parser/parser.h"

namespace tapetum::cli {
namespace {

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

constexpr const char* kCompareExamples = R"(Examples:
  tapetum compare cat.jpg --point 220,150 --precision int8
  tapetum compare --dataset coco/instances.json -m built/ --reference facebook/sam2.1-hiera-tiny
  tapetum compare -m quantised.onnx --reference model.onnx --input-data in.npz --all-layers)";

constexpr const char* kEvalExamples = R"(Examples:
  tapetum eval --dataset coco/instances.json
  tapetum eval --dataset my-photos --column prompt_mode=point --samples 20 -o eval.json
  tapetum eval -m image-encoder=encoder.onnx -m prompt-decoder=decoder.onnx --dataset my-photos)";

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

void add_recipe_flags(Parser& parser, CLI::App& command, RecipeArguments& recipe,
                      const std::string& help) {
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
    command.add_option_function<std::vector<std::string>>(name, explain)->expected(0, 1)->group("");
  };
  refuse_flag("--compile", "graphs are compiled when they are loaded");
  for (const char* name :
       {"--shape-config", "--input-specs", "--dynamic-axes", "--export-config"}) {
    refuse_flag(name, "each model has one exported form");
  }
  parser.add_engine_flags(command);
  command.get_option("--model")->description("Hub id, folder, .onnx file, or each ROLE=PATH");
  command.get_option("--precision")->description("How to store the weights: fp32 or fp16");
}

void add_random_weights_flag(Parser& parser, CLI::App& command) {
  command.add_flag("--random-weights", parser.common.model.random_weights,
                   "Make up the weights; needs only the configuration");
}

void add_input_flags(CLI::App& command, InputOptions& inputs) {
  command.option_defaults()->group("Inputs of a lone .onnx file");
  add_text(command, "--input-data", "IN.npz", inputs.input_data,
           "An array for each input (default: made-up numbers)");
  add_integer(command, "--batch-size", inputs.batch_size, "The first axis, if free (default: 1)");
  add_text(command, "--shape-config", "FILE.json", inputs.shape_config,
           R"(Other free sizes, as in {"height": 224})");
}

void add_dataset_flags(CLI::App& command, AccuracyArguments& accuracy) {
  command.option_defaults()->group("Data set");
  SampleOptions& sampling = accuracy.options.sampling;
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
  add_text(command, "--column", "KEY=VALUE", accuracy.columns,
           "Such as prompt_mode=point; eval --schema lists them");
  add_text(command, "--task", "NAME", accuracy.task, "mask-generation");
  // For winml's scripts: nothing is ever streamed.
  command.add_flag("--no-streaming")->group("");
}

void add_reference_flags(CLI::App& command, AccuracyArguments& accuracy) {
  command.option_defaults()->group("Reference");
  SessionOptions& session = accuracy.reference_session;
  add_text(command, "--reference", "NAME", accuracy.reference, "As for -m (default: the model)");
  const auto set_precision = [&session](const std::string& name) {
    session.precision = parse_precision(name);
  };
  add_parsed(command, "--reference-precision", "NAME", set_precision, "Default: fp32");
  add_text(command, "--reference-device", "NAME", session.device, "Default: cpu");
  add_text(command, "--reference-ep", "NAME", session.provider, "Default: the device's own");
  DivergenceOptions& divergence = accuracy.options.divergence;
  add_integer(command, "--threshold-db", divergence.threshold_db,
              "A layer diverges below this SQNR (default: 40, or 1%)");
  command.add_flag("--all-layers", divergence.all_layers, "Measure every layer");
  add_input_flags(command, accuracy.options.inputs);
}

void add_config(Parser& parser) {
  auto& config = parser.hold<ConfigArguments>();
  CLI::App& command = parser.add_command(
      "config", "Write a build recipe for each of a model's graphs", kConfigExamples);
  add_text(command, "-t,--task", "NAME", config.task, "Default: the model's own");
  add_recipe_flags(parser, command, config.recipe, "A recipe whose settings to start from");
  parser.add_output_flags(command, "Save as PATH, or for several roles as STEM_ROLE.json");
  command.callback([&] { run_config(config, parser.common, parser.console); });
}

void add_build(Parser& parser) {
  auto& build = parser.hold<BuildArguments>();
  CLI::App& command =
      parser.add_command("build", "Make a model into portable ONNX artifacts", kBuildExamples);
  add_text(command, "--submodel", "ROLE", build.submodel, "Build only this one");
  command.add_flag("--no-analyze", build.no_analyze, "Leave out analyze_result.json");
  add_recipe_flags(parser, command, build.recipe, "Ours or winml's (default: every role, in fp32)");
  parser.add_output_flags(command, "The artifact's folder");
  const auto add_output = [&](const std::string& path) { parser.common.outputs.push_back(path); };
  add_parsed(command, "--output-dir", "PATH", add_output, "")->group("");
  command.add_flag("--use-cache", build.use_cache, "Build under ~/.cache/tapetum, not in -o");
  command.add_flag("--rebuild", build.rebuild, "Build even if it is up to date");
  command.callback([&] { run_build(build, parser.common, parser.console); });
}

void add_perf(Parser& parser) {
  auto& perf = parser.hold<PerfOptions>();
  CLI::App& command = parser.add_command("perf", "Time a model and its components", kPerfExamples);
  CLI::Option* iterations =
      add_integer(command, "--iterations", perf.iterations, "Timed runs (default: 100)");
  add_integer(command, "--warmup", perf.warmup, "Runs before the timed ones (default: 10)");
  const auto set_duration = [&](const std::string& text) {
    perf.duration = parse_number(text);
    if (!perf.duration) fail<InputError>("--duration {} is not a number of seconds", quote(text));
  };
  add_parsed(command, "--duration", "SECONDS", set_duration, "Keep running for this long")
      ->excludes(iterations);
  add_text(command, "--component,--submodel", "ROLE", perf.component,
           "Load and time only this one, such as image-encoder or prompt-decoder");
  const auto set_tracing = [&](const std::string& level) {
    const std::string word = to_lower(level);
    if (!word.empty() && word != "basic" && word != "detail") {
      fail<InputError>("--op-tracing takes basic or detail, not {}", quote(level));
    }
    perf.op_tracing = word == "detail" ? TraceDetail::kDetail : TraceDetail::kBasic;
  };
  add_parsed(command, "--op-tracing", "[basic|detail]", set_tracing,
             "Add the time and GFLOP/s of each operator, or of each node")
      ->expected(0, 1);
  add_integer(command, "--top-k", perf.top_k, "List only the slowest operators");
  command.add_flag("--fresh-inputs", perf.fresh_inputs,
                   "Time the first click on an image, not a later one");
  add_text(command, "--image", "FILE", perf.image, "Also time whole calls, from file to mask");
  add_switch(command, "memory", perf.memory, "Leave out the peak memory of loading");
  add_text(command, "--task", "NAME", perf.task, "Checked against the model's");
  add_input_flags(command, perf.inputs);
  parser.add_engine_flags(command);
  add_random_weights_flag(parser, command);
  parser.add_report_flags(command);
  command.callback([&] { run_perf(perf, parser.common, parser.console); });
}

void add_compare(Parser& parser) {
  auto& accuracy = parser.hold<AccuracyArguments>();
  CLI::App& command = parser.add_command(
      "compare", "Check a model against another precision or artifact", kCompareExamples);
  add_text(command, "IMAGE", "", accuracy.options.images,
           "To compare on; without prompts, each gets nine clicks");
  add_prompt_flags(command, accuracy.prompts);
  add_dataset_flags(command, accuracy);
  parser.add_engine_flags(command);
  add_reference_flags(command, accuracy);
  parser.add_report_flags(command);
  command.callback([&] { run_compare(accuracy, parser.common, parser.console); });
}

void add_eval(Parser& parser) {
  auto& accuracy = parser.hold<AccuracyArguments>();
  CLI::App& command =
      parser.add_command("eval", "Score a model's masks against labels", kEvalExamples);
  add_text(command, "--mode", "NAME", accuracy.mode,
           "onnx (the default), or compare to act as that command");
  command.add_flag("--schema", accuracy.schema, "Describe the data sets that it reads");
  add_dataset_flags(command, accuracy);
  parser.add_engine_flags(command);
  add_reference_flags(command, accuracy);
  parser.add_report_flags(command);
  command.callback([&] { run_eval(accuracy, parser.common, parser.console); });
}

void add_analyze(Parser& parser) {
  CLI::App& command = parser.add_command(
      "analyze", "Count a model's operators, and say how each would run", kAnalyzeExamples);
  parser.add_engine_flags(command);
  command.get_option("--device")->description("A device, or all (default: TAPETUM_DEVICE, or cpu)");
  command.get_option("--ep")->description("An execution provider, or all");
  add_random_weights_flag(parser, command);
  parser.add_report_flags(command);
  command.callback([&] { parser.code = run_analyze(parser.common, parser.console); });
}

void add_check(Parser& parser) {
  auto& check = parser.hold<CheckOptions>();
  CLI::App& command =
      parser.add_command("check", "Check a device against the CPU, and time both", kCheckExamples);
  add_integer(command, "--iterations", check.iterations, "Timed runs (default: 3)");
  parser.add_engine_flags(command);
  add_random_weights_flag(parser, command);
  parser.add_report_flags(command);
  command.callback([&] { parser.code = run_check(check, parser.common, parser.console); });
}

void add_inspect(Parser& parser) {
  CLI::App& command = parser.add_command(
      "inspect", "Say what an image, a cloud, a bag, a weights file or a model is",
      kInspectExamples);
  parser.add_model_flags(command, "THING,-m,--model",
                         "A file, folder or hub id; no weights are fetched");
  parser.add_report_flags(command);
  command.callback([&] { run_inspect(parser.common, parser.console); });
}

}  // namespace

void add_toolchain_commands(Parser& parser) {
  add_config(parser);
  add_build(parser);
  add_perf(parser);
  add_compare(parser);
  add_eval(parser);
  add_analyze(parser);
  add_check(parser);
  add_inspect(parser);
}

}  // namespace tapetum::cli
