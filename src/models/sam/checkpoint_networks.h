#pragma once

#include <memory>

#include "models/common/source.h"
#include "models/sam/networks.h"

namespace tapetum::sam {

/// Builds and compiles the networks of a checkpoint in transformers' layout.
std::unique_ptr<SamNetworks> load_checkpoint_networks(ModelSource& source);

}  // namespace tapetum::sam
