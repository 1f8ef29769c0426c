#pragma once

#include "models/bevformer/config.h"
#include "models/common/family.h"

namespace tapetum::bevformer {

ModelFamily family();

/// An object that starts with `task`.
Json describe_config(const Config& config);

}  // namespace tapetum::bevformer
