#pragma once

#include "base/json.h"
#include "compiler/program.h"

namespace tapetum {

enum class TraceDetail {
  kBasic,
  /// A row for each node, with its `name`.
  kDetail,
};

/// The cost of each operator at each shape in one run, averaged over the `runs` in `trace`, the
/// slowest first: a list of {"op", "shape", "calls", "ms", "percent", "gflops"}. `gflops` is per
/// second, and null for an operator without matrix products.
Json profile_operators(const Trace& trace, int runs, TraceDetail detail = TraceDetail::kBasic);

}  // namespace tapetum
