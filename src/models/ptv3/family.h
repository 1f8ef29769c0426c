#pragma once

#include "models/common/family.h"
#include "models/ptv3/ptv3.h"

namespace tapetum::ptv3 {

ModelFamily family();

/// Throws ModelError if the source is not one of Autoware's PTv3 packages.
PTv3 load_package(ModelSource& source);

}  // namespace tapetum::ptv3
