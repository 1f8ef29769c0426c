#pragma once

#include <span>

#include "base/json.h"
#include "compiler/treatment.h"

namespace tapetum {

/// For each operator, the most frequent first: its `op` and `count`, how many `nodes` get each
/// treatment, and the `verdict` and `reason` of those that fare worst.
Json list_verdicts(std::span<const NodeTreatment> nodes);

/// winml's lists of operators: `supported`, `partial`, `unsupported` and
/// `unknown`.
Json classify(std::span<const NodeTreatment> nodes);

}  // namespace tapetum
