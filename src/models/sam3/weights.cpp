#include "models/sam3/weights.h"

#include <cmath>

#include "base/text.h"
#include "hub/folders.h"
#include "models/common/made_up.h"
#include "models/sam3/meta_names.h"

namespace tapetum::sam3 {
namespace {

/// Only SAM3's detector has this tensor, under transformers' names.
constexpr const char* kTelltale = "detr_decoder.presence_token.weight";

/// The decoder's queries start large and each layer adds little. Otherwise all would end alike, and
/// leave nothing but rounding for a check to compare.
Tensor made_up_parameter(std::string_view name, const Shape& shape) {
  if (name.ends_with("query_embed.weight") || name.ends_with(kTelltale))
    return made_up_tensor(name, shape, 0, 2);
  const bool ends_branch = name.ends_with("o_proj.weight") || name.ends_with("fc2.weight");
  if (!ends_branch || name.find("detr_decoder.") == std::string_view::npos)
    return made_up_weight(name, shape);
  return made_up_tensor(name, shape, 0, 0.5F / std::sqrt(static_cast<float>(shape[1])));
}

bool offers_checkpoint(const Repository& repository) {
  return repository.find(Checkpoint::kWeightsName) || repository.find(Checkpoint::kIndexName) ||
         repository.find(kMetaCheckpointName);
}

Checkpoint open_checkpoint(const Repository& repository) {
  const auto at_hand = [&](std::string_view name) { return is_file(repository.folder() / name); };
  const auto offered = [&](std::string_view name) { return repository.find(name).has_value(); };
  const bool only_meta_cached = !repository.commit().empty() && at_hand(kMetaCheckpointName) &&
                                !at_hand(Checkpoint::kWeightsName);
  if (only_meta_cached || (!offered(Checkpoint::kWeightsName) && !offered(Checkpoint::kIndexName) &&
                           offered(kMetaCheckpointName))) {
    return Checkpoint::open(repository.file(kMetaCheckpointName));
  }
  return Checkpoint::from(repository);
}

std::optional<TrackerWeights> find_tracker(const Weights& all) {
  const Weights neck = all["tracker_neck"];
  // transformers 5.27 doubles the prefix when it saves.
  for (const Weights& head : {all["tracker_model"], all["tracker_model.tracker_model"]}) {
    if (head["no_memory_embedding"].exists() && neck["fpn_layers.0.proj1.weight"].exists()) {
      return TrackerWeights{neck, head};
    }
  }
  return std::nullopt;
}

}  // namespace

bool holds_checkpoint(const Repository& repository) {
  if (repository.commit().empty()) {
    if (const auto named = repository.find(Checkpoint::kWeightsName)) {
      const Checkpoint checkpoint = Checkpoint::open(*named);
      return has_meta_names(checkpoint) || checkpoint.contains(kTelltale) ||
             checkpoint.contains(std::string("detector_model.") + kTelltale);
    }
  }
  return is_file(repository.folder() / kMetaCheckpointName);
}

bool has_tracker(ModelSource& source) {
  const Repository& repository = source.repository();
  // A hub's checkpoint is not worth downloading for this.
  if (!repository.commit().empty() || !offers_checkpoint(repository)) {
    return source.model_type() == "sam3_video";
  }
  return open_weights(source).tracker.has_value();
}

Sam3Weights open_weights(ModelSource& source) {
  if (source.options().random_weights) {
    const Weights all = Weights::generated(nullptr, made_up_parameter);
    return {all["detector_model"],
            source.model_type() == "sam3_video" ? find_tracker(all) : std::nullopt};
  }

  if (source.repository().commit().empty() && !offers_checkpoint(source.repository()) &&
      source.has_graphs()) {
    fail<ModelError>(
        "{} holds SAM3's exported graphs, which are for `tapetum run` and other runtimes; name its "
        "checkpoint instead",
        quote(source.repository().name()));
  }
  Checkpoint checkpoint = open_checkpoint(source.repository());
  if (has_meta_names(checkpoint)) checkpoint = with_transformers_names(checkpoint);
  const Weights all = source.weights(checkpoint);
  for (const Weights& detector : {all["detector_model"], all}) {
    if (detector[kTelltale].exists()) return {detector, find_tracker(all)};
  }
  const std::vector<StoredTensor> contents = checkpoint.contents();
  fail<ModelError>(
      "{} is not a checkpoint of SAM3's detector: it holds {} tensors of another model, such as {}",
      quote(checkpoint.path().native()), contents.size(),
      quote(contents.empty() ? "" : contents[contents.size() / 2].name));
}

}  // namespace tapetum::sam3
