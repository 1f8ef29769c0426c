#pragma once

#include <memory>
#include <string_view>

#include "models/common/source.h"
#include "models/sam/networks.h"

namespace tapetum::sam {

inline constexpr std::string_view kEncoderRole = "image-encoder";
inline constexpr std::string_view kDecoderRole = "prompt-decoder";

/// Builds and compiles the networks of a checkpoint in transformers' layout.
std::unique_ptr<SamNetworks> load_checkpoint_networks(ModelSource& source);

}  // namespace tapetum::sam
