#pragma once

#include "backends/tenstorrent/plan/plan.h"

namespace tapetum::tenstorrent {

/// Drops what no output needs, moves activations into the calls before them, puts short-lived
/// tensors in the cores' own memory, and frees each tensor after its last reader.
void finish(Plan& plan);

}  // namespace tapetum::tenstorrent
