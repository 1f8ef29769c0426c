#pragma once

#include "models/common/family.h"

namespace tapetum::sam3 {

/// SAM3, for the catalog.
ModelFamily family();

}  // namespace tapetum::sam3
