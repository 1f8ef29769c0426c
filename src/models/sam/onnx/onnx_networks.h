#pragma once

#include <memory>

#include "models/common/source.h"
#include "models/sam/networks.h"

namespace tapetum::sam {

/// Finds, fetches and compiles a published or built pair of graphs.
std::unique_ptr<SamNetworks> load_onnx_networks(ModelSource& source);

}  // namespace tapetum::sam
