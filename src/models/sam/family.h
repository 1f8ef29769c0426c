#pragma once

#include "models/common/family.h"
#include "models/sam/networks.h"

namespace tapetum::sam {

/// SAM, SAM 2 and SAM 2.1, for the catalog.
ModelFamily family();

/// From the source's ONNX graphs if it has any, and otherwise from its checkpoint.
std::unique_ptr<SamNetworks> load_networks(ModelSource& source);

}  // namespace tapetum::sam
