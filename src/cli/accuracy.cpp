#include "cli/accuracy.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/accuracy_summaries.h"
#include "cli/model_arguments.h"
#include "cli/numbers.h"
#include "cli/report.h"
#include "toolchain/eval.h"
#include "toolchain/graph_model.h"
#include "toolchain/loaded_sam.h"

namespace tapetum::cli {
namespace {

constexpr const char* kSchema = R"(--dataset takes one of
  FILE.json   COCO, with polygons or RLE; its images lie beside it or in images/
  FOLDER      images/NAME.jpg and masks/NAME.png, whose first channel is above 0 on the object
  ORG/NAME    Parquet files on the hub, with a column of images and one of masks; or FILE.parquet

--column KEY=VALUE sets
  prompt_mode        bbox (the default, if the model takes boxes) or point
  box_source         label (the default: COCO's bbox, where there is one) or mask (its extent)
  input_column       the folder or column of images
  mask_column        the folder or column of masks
  min_mask_coverage  the least share of its image that an object covers (COCO: 0, others: 0.005)
  max_mask_coverage  the greatest (COCO: 1, others: 0.95)
)";

PromptMode parse_prompt_mode(const std::string& name) {
  const std::string word = to_lower(name);
  if (word == "bbox" || word == "box") return PromptMode::kBox;
  if (word == "point") return PromptMode::kPoint;
  fail<InputError>("prompt_mode must be bbox or point, not {}", quote(name));
}

void apply_column(std::string_view column, SampleOptions& options) {
  const size_t equals = column.find('=');
  const std::string_view key = trim(column.substr(0, equals));
  const std::string value(equals == std::string_view::npos ? "" : trim(column.substr(equals + 1)));
  if (value.empty()) {
    fail<InputError>("--column {} must be KEY=VALUE, as in prompt_mode=point", quote(column));
  }
  if (key == "prompt_mode") {
    options.prompt_mode = parse_prompt_mode(value);
  } else if (key == "box_source") {
    options.boxes_from_masks = value == "mask";
    if (value != "mask" && value != "label") {
      fail<InputError>("box_source must be label or mask, not {}", quote(value));
    }
  } else if (key == "input_column") {
    options.location.image_folder = value;
  } else if (key == "mask_column") {
    options.location.mask_folder = value;
  } else if (key == "min_mask_coverage" || key == "max_mask_coverage") {
    auto& bound = key == "min_mask_coverage" ? options.least_coverage : options.most_coverage;
    bound = parse_number(value);
    if (!bound) fail<InputError>("{} must be a number from 0 to 1, not {}", key, quote(value));
  } else {
    fail<InputError>("--column has no key {}; 'tapetum eval --schema' lists them", quote(key));
  }
}

SampleOptions sampling_of(const AccuracyArguments& arguments, const CommonArguments& common,
                          Console& console) {
  SampleOptions options = arguments.options.sampling;
  options.location.offline = common.model.offline;
  for (const std::string& column : arguments.columns) apply_column(column, options);
  options.on_image = [&console](size_t done, size_t total) {
    console.status(fmt::format("Running {} of {}; --samples sets how many", done + 1, total));
  };
  return options;
}

void check_task(const std::string& task, const ModelOptions& model) {
  if (task.empty() || task == kMaskTask || names_a_graph(model)) return;
  fail<InputError>("there is no evaluation for the task {}; use {}", quote(task), kMaskTask);
}

ModelOptions reference_of(const AccuracyArguments& arguments, const ModelOptions& model) {
  ModelOptions reference = model;
  reference.session = arguments.reference_session;
  reference.session.threads = model.session.threads;
  if (arguments.reference.empty()) return reference;
  ModelOptions named;
  name_model("--reference", arguments.reference, named);
  reference.graphs = named.graphs;
  // Named graphs share the model's processing, and so its revision.
  if (named.graphs.empty() && named.model != model.model) {
    reference.model = named.model;
    reference.revision.clear();
  }
  return reference;
}

std::vector<std::string> files_read(const AccuracyArguments& arguments) {
  const CompareOptions& options = arguments.options;
  return {options.sampling.location.path, options.inputs.shape_config,
          arguments.prompts.prompts_file};
}

}  // namespace

void run_eval(const AccuracyArguments& arguments, const CommonArguments& common, Console& console) {
  if (arguments.schema) return console.print(kSchema);
  const std::string mode = to_lower(arguments.mode);
  if (mode == "compare") return run_compare(arguments, common, console);
  if (mode != "onnx") fail<InputError>("--mode must be onnx or compare, not {}", quote(mode));
  if (!arguments.reference.empty() || arguments.options.inputs.any()) {
    fail<InputError>("--reference and the flags for a graph's inputs need --mode compare");
  }
  check_task(arguments.task, common.model);
  const SampleOptions sampling = sampling_of(arguments, common, console);
  const auto produce = [&] { return evaluate(common.model, sampling); };
  report(common, console, produce, summarise_evaluation, files_read(arguments));
}

void run_compare(const AccuracyArguments& arguments, const CommonArguments& common,
                 Console& console) {
  check_task(arguments.task, common.model);
  CompareOptions options = arguments.options;
  options.sampling = sampling_of(arguments, common, console);
  const PromptArguments& typed = arguments.prompts;
  if (!typed.points.empty() || !typed.boxes.empty() || !typed.prompts_file.empty()) {
    options.prompts = read_prompting(typed).prompts;
  }
  const auto produce = [&] {
    Json result = compare(common.model, reference_of(arguments, common.model), options);
    const auto is_shared = [&](const auto& fact) {
      return result.value(fact.key(), Json()) == fact.value();
    };
    const auto facts = result["reference"].items();
    if (arguments.reference.empty() && std::all_of(facts.begin(), facts.end(), is_shared)) {
      console.warn(
          "the model was compared with itself; choose another --precision or a --reference");
    }
    return result;
  };
  report(common, console, produce, summarise_comparison, files_read(arguments));
}

}  // namespace tapetum::cli
