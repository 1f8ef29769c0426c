#include "cli/bundles/launch.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/environment.h"
#include "base/files.h"
#include "base/text.h"
#include "bundles/image.h"
#include "hub/folders.h"

namespace tapetum::cli {
namespace {

/// None of these can name code to load, or a place to send a token.
bool is_model_setting(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"MESH_DEVICE", "FLUX2_MESH_SHAPE", "TAPETUM_DEVICE", "TAPETUM_EP", "TAPETUM_PRECISION",
       "TAPETUM_ISA", "TT_METAL_VISIBLE_DEVICES", "TT_VISIBLE_DEVICES", "TT_MESH_SHAPE",
       "TT_WEIGHTS_REVISION", "TT_DEVICE_ID", "TT_DISPATCH", "TT_NUM_CQS", "TT_WARMUP",
       "TT_TRACE"});
  // Listed one by one, so that a port's own tuning switch is reported and not silently dropped.
  constexpr auto kOfModels = std::to_array<std::string_view>(
      {"SAM3_WARMUP_RUNS", "PTV3_VARIANT", "PTV3_BUCKETS", "PTV3_POOL_PROFILES", "PTV3_DISPATCH",
       "PTV3_NUM_CQS", "PTV3_WARMUP", "BEVFORMER_MAX_GAP_S", "BEVFORMER_MAX_STREAMS",
       "BEVFORMER_DISPATCH", "BEVFORMER_NUM_CQS", "BEVFORMER_WARMUP"});
  return std::count(kNames.begin(), kNames.end(), name) > 0 ||
         std::count(kOfModels.begin(), kOfModels.end(), name) > 0;
}

/// SAM3's vocabulary, where the profile names it in the image and the bundle's folder has it too.
std::optional<std::string> shipped_vocabulary(const bundles::Bundle& bundle,
                                              std::string_view in_image) {
  const std::string root = std::string(bundles::kCodeInImage) + '/';
  if (!in_image.starts_with(root)) return std::nullopt;
  in_image.remove_prefix(root.size());
  const std::filesystem::path file = bundle.folder / "code" / in_image;
  if (!stays_inside_folder(in_image) || !is_file(file)) return std::nullopt;
  return file.native();
}

void prefer_card(ModelOptions& model) {
  try {
    resolve_placement({.device = "tenstorrent"});
    model.session.device = "tenstorrent";
  } catch (const InputError& error) {
    model.observer.warn(fmt::format("serving on the CPU: {}", error.what()));
  }
}

}  // namespace

void take_weights(const bundles::Bundle& bundle, ModelOptions& model) {
  model.model = bundle.weights;
  model.revision = bundle.weights_revision;
}

void enter_profile(const bundles::Bundle& bundle, const bundles::Profile& profile,
                   const ModelOptions& flags) {
  const bool is_placed = !flags.session.device.empty() || !flags.session.provider.empty();
  std::vector<std::string> passed_over;
  for (const auto& [name, value] : profile.environment) {
    if (is_placed && name == "TAPETUM_DEVICE") continue;
    const auto shipped = name == "SAM3_BPE_PATH" ? shipped_vocabulary(bundle, value) : std::nullopt;
    if (!shipped && !is_model_setting(name)) {
      passed_over.push_back(name);
    } else if (!environment(name.c_str())) {
      setenv(name.c_str(), shipped.value_or(value).c_str(), 1);
    }
  }
  if (!profile.args.empty()) passed_over.emplace_back("args");
  if (passed_over.empty()) return;
  flags.observer.warn(
      fmt::format("only the bundle's image uses the profile's {}", join(passed_over)));
}

void take_launch_variables(ModelOptions& model) {
  if (model.model.empty() && model.graphs.empty())
    model.model = environment("HF_MODEL").value_or("");
  for (const char* name : {"TT_MODEL_WEIGHTS_REVISION", "TT_WEIGHTS_REVISION"}) {
    if (model.revision.empty()) model.revision = environment(name).value_or("");
  }
  SessionOptions& session = model.session;
  const auto precision = environment("TAPETUM_PRECISION");
  if (precision && session.precision == Precision::kAuto)
    session.precision = parse_precision(*precision);
  if (!session.device.empty() || !session.provider.empty()) return;
  session.provider = environment("TAPETUM_EP").value_or("");
  if (session.provider.empty() && !environment("TAPETUM_DEVICE") && environment("MESH_DEVICE")) {
    prefer_card(model);
  }
}

}  // namespace tapetum::cli
