#pragma once

#include <memory>

#include "models/common/source.h"
#include "models/sam/networks.h"
#include "models/sam3/config.h"

namespace tapetum::sam3 {

inline constexpr std::string_view kGeometryRole = "geometry-encoder";
inline constexpr std::string_view kTextRole = "text-encoder";
inline constexpr std::string_view kDetectorRole = "detector";
inline constexpr std::string_view kMaskNeckRole = "mask-neck";
inline constexpr std::string_view kMaskRole = "mask-decoder";

sam::Processing read_processing(ModelSource& source, const Config& config);

/// The file that SAM3_BPE_PATH names, or else the model's merges.txt or tokenizer.json.
std::filesystem::path find_vocabulary(ModelSource& source);

std::unique_ptr<SamNetworks> load_networks(ModelSource& source);

}  // namespace tapetum::sam3
