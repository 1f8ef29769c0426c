#pragma once

#include "models/common/family.h"

/// Where a BEVFormer's networks come from: a checkpoint, or the graphs of `tapetum build`.
namespace tapetum::bevformer {

inline constexpr std::string_view kDefaultModel = "changh95/bevformer-small-weights";
/// Names a folder that takes the default model's place.
inline constexpr const char* kWeightsVariable = "BEVFORMER_WEIGHTS_DIR";

/// Whether a model without a config.json is a BEVFormer. Downloads nothing.
bool recognise(ModelSource& source);

/// The image encoder and the BEV transformer.
std::vector<PortableNetwork> portable_networks(ModelSource& source);

}  // namespace tapetum::bevformer
