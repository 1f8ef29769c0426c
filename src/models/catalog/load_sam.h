#pragma once

#include "models/common/source.h"
#include "models/sam/networks.h"
#include "models/sam/sam.h"

namespace tapetum {

/// Throws ModelError unless the source is a model that makes masks.
std::shared_ptr<const SamNetworks> load_sam_networks(ModelSource& source);

/// Any SAM. Where the options name none, it is the default that can answer these prompts.
Sam load_sam(const ModelOptions& options, std::span<const Prompt> prompts);

}  // namespace tapetum
