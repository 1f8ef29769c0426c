#pragma once

#include <vector>

#include "models/common/service.h"
#include "models/sam/prompt.h"

namespace tapetum::sam {

/// "predict" and "embed", for a decoder that takes these kinds of prompt.
std::vector<ServiceOperation> describe_operations(PromptKinds kinds);

}  // namespace tapetum::sam
