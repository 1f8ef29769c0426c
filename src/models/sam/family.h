#pragma once

#include "models/common/family.h"

namespace tapetum::sam {

/// SAM, SAM 2 and SAM 2.1, for the catalog.
ModelFamily family();

}  // namespace tapetum::sam
