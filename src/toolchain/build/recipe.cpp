#include "toolchain/build/recipe.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace tapetum {
namespace {

constexpr const char* kVersionKey = "tapetum_recipe_version";

using Keys = std::initializer_list<std::string_view>;

/// One object of a recipe. A key that is null counts as absent.
class Section {
 public:
  Section(const Json& object, std::string file, std::string prefix, const Observer& observer)
      : object_(object), file_(std::move(file)), prefix_(std::move(prefix)), observer_(observer) {}

  const Json* find(std::string_view key) const {
    const auto found = object_.find(std::string(key));
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  std::optional<Section> section(std::string_view key) const {
    const Json* value = typed(key, &Json::is_object, "an object or null");
    if (value == nullptr) return std::nullopt;
    return Section(*value, file_, fmt::format("{}{}.", prefix_, key), observer_);
  }

  std::string text(std::string_view key) const {
    const Json* value = typed(key, &Json::is_string, "a string");
    return value != nullptr ? to_lower(trim(value->get_ref<const std::string&>())) : "";
  }

  bool flag(std::string_view key, bool fallback) const {
    const Json* value = typed(key, &Json::is_boolean, "true or false");
    return value != nullptr ? value->get<bool>() : fallback;
  }

  uint64_t count(std::string_view key, uint64_t fallback) const {
    const Json* value = typed(key, &Json::is_number_unsigned, "a whole number");
    return value != nullptr ? value->get<uint64_t>() : fallback;
  }

  void expect_only(Keys known) const {
    for (const auto& entry : object_.items()) {
      if (std::find(known.begin(), known.end(), entry.key()) != known.end()) continue;
      observer_.warn(fmt::format("{}: the key {} is unknown, and is ignored", file_,
                                 quote(prefix_ + entry.key())));
    }
  }

  void warn_of(Keys keys, std::string_view reason) const {
    std::vector<std::string> present;
    for (const std::string_view key : keys) {
      if (find(key) != nullptr && !find(key)->empty())
        present.push_back(prefix_ + std::string(key));
    }
    if (present.empty()) return;
    observer_.warn(fmt::format("{}: ignoring {}, because {}", file_, join(present), reason));
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view problem) const {
    fail<InputError>("{}: {}{} {}", file_, prefix_, key, problem);
  }

 private:
  const Json* typed(std::string_view key, bool (Json::*has_type)() const noexcept,
                    std::string_view type) const {
    const Json* value = find(key);
    if (value != nullptr && !(value->*has_type)()) {
      refuse(key, fmt::format("must be {}, but is {}", type, quote(dump_json(*value))));
    }
    return value;
  }

  const Json& object_;
  std::string file_;
  std::string prefix_;
  const Observer& observer_;
};

void check_version(const Section& root) {
  const uint64_t version = root.count(kVersionKey, kRecipeVersion);
  if (version == kRecipeVersion) return;
  root.refuse(kVersionKey,
              fmt::format("is {}, but this Tapetum supports version {}; upgrade Tapetum, or write "
                          "the recipe again with `tapetum config`",
                          version, kRecipeVersion));
}

void read_loader(const Section& loader, Recipe& recipe) {
  loader.expect_only({"task", "component_name", "model_type", "model_class", "trust_remote_code",
                      "module_path", "user_script"});
  for (const char* key : {"module_path", "user_script"}) {
    if (loader.find(key) != nullptr)
      loader.refuse(key, "needs PyTorch, which Tapetum does not run");
  }
  recipe.task = loader.text("task");
  recipe.role = loader.text("component_name");
}

void check_export(const Section& settings) {
  // Those from export_params on steer PyTorch's exporter, and not what it makes.
  settings.expect_only({"batch_size", "opset_version", "input_tensors", "output_tensors",
                        "dynamic_axes", "compatibility", "export_params", "do_constant_folding",
                        "verbose", "dynamo", "enable_hierarchy_tags", "clean_onnx",
                        "hierarchy_tag_format"});
  if (settings.count("batch_size", 1) != 1) {
    settings.refuse("batch_size", "must be 1: the graphs take one image at a time");
  }
  settings.warn_of(
      {"opset_version", "input_tensors", "output_tensors", "dynamic_axes", "compatibility"},
      "each model has one exported form");
}

Precision read_quantisation(const Section& quant) {
  const std::string given = quant.text("mode");
  const std::string mode = given.empty() ? "static" : given;  // As winml has it.
  if (mode != "fp16") {
    quant.refuse("mode", fmt::format("asks for {} quantisation, which is not supported; use fp16, "
                                     "set quant to null, or add --no-quant",
                                     quote(mode)));
  }
  // winml writes the settings of its other modes too.
  quant.expect_only({"mode",
                     "fp16_keep_io_types",
                     "fp16_op_block_list",
                     "samples",
                     "calibration_method",
                     "weight_type",
                     "activation_type",
                     "per_channel",
                     "symmetric",
                     "weight_symmetric",
                     "activation_symmetric",
                     "save_calibration",
                     "distribution",
                     "seed",
                     "calibration_load_path",
                     "calibration_save_path",
                     "op_types_to_quantize",
                     "nodes_to_exclude",
                     "task",
                     "model_id",
                     "dataset_name",
                     "model_type"});
  if (!quant.flag("fp16_keep_io_types", true)) {
    quant.refuse("fp16_keep_io_types", "must be true: inputs and outputs always stay float32");
  }
  quant.warn_of({"fp16_op_block_list", "nodes_to_exclude"}, "every operator computes in float32");
  return Precision::kFp16;
}

Recipe read_root(const Section& root, const RecipeOverrides& overrides) {
  check_version(root);
  root.expect_only({kVersionKey, "loader", "export", "optim", "quant", "compile", "eval", "auto",
                    "skip_optimize"});
  Recipe recipe;
  if (const auto loader = root.section("loader")) read_loader(*loader, recipe);
  if (const auto settings = root.section("export")) {
    check_export(*settings);
    recipe.exported = true;
  }
  // Its flags pick ONNX Runtime's fusions. Ours are made when a graph is loaded.
  root.section("optim");
  if (root.section("compile") && !overrides.no_compile) {
    root.refuse("compile",
                "asks for compilation for a provider, which is not supported; set it to null, or "
                "add --no-compile");
  }
  const bool keeps_float32 = overrides.no_quant || overrides.precision == Precision::kFp32;
  if (const auto quant = root.section("quant"); quant && !keeps_float32) {
    recipe.precision = read_quantisation(*quant);
  }
  if (overrides.precision != Precision::kAuto) recipe.precision = overrides.precision;
  recipe.optimise = !root.flag("skip_optimize", false) && !overrides.no_optimize;
  return recipe;
}

}  // namespace

Recipe read_recipe(const std::filesystem::path& path, const RecipeOverrides& overrides,
                   const Observer& observer) {
  const Precision wanted = overrides.precision;
  if (wanted != Precision::kAuto && wanted != Precision::kFp32 && wanted != Precision::kFp16) {
    fail<InputError>("graphs are built in fp32 or fp16, not {}; ask for that when you run them",
                     name_of(wanted));
  }
  if (wanted == Precision::kFp16 && overrides.no_quant) {
    fail<InputError>("--no-quant keeps float32 weights, so it cannot go with --precision fp16");
  }
  const Json root = path.empty() ? Json::object() : read_json_file(path, kMostSettingsBytes);
  const std::string file = quote(path.native());
  if (!root.is_object()) {
    fail<InputError>("{} must hold one JSON object, as `tapetum config` writes it", file);
  }
  return read_root(Section(root, file, "", observer), overrides);
}

Json to_json(const Recipe& recipe) {
  const Json halve = {{"mode", "fp16"}, {"fp16_keep_io_types", true}};
  Json json = {{kVersionKey, kRecipeVersion},
               {"loader", Json::object()},
               {"export", recipe.exported ? Json{{"batch_size", 1}} : Json()},
               {"optim", Json::object()},
               {"quant", recipe.precision == Precision::kFp16 ? halve : Json()},
               {"compile", nullptr}};
  if (!recipe.task.empty()) json["loader"]["task"] = recipe.task;
  if (!recipe.role.empty()) json["loader"]["component_name"] = recipe.role;
  if (!recipe.optimise) json["skip_optimize"] = true;
  return json;
}

}  // namespace tapetum
