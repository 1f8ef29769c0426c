#pragma once

#include "base/json.h"

namespace tapetum {

/// The processor, its instruction sets, threads and memory, and whether each back end can be used.
Json describe_system();

}  // namespace tapetum
