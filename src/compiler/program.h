#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "base/workers.h"

namespace tapetum {

/// The cost of one operator in one run.
struct TraceEntry {
  /// The operator's type, with any that were fused into it, as in "Linear+Gelu".
  std::string op;
  /// The node's name. May be empty.
  std::string name;
  /// The sizes that set its cost, as in "4096x384x1536".
  std::string shape;
  double milliseconds = 0;
  /// Multiplications and additions in matrix products; 0 for other work.
  double flops = 0;
};

using Trace = std::vector<TraceEntry>;

/// What a back end makes of a graph. It may run on several threads at once.
class Program {
 public:
  virtual ~Program() = default;

  /// Inputs and outputs are in the graph's order. Appends to `trace` unless it is null.
  virtual std::vector<Tensor> run(std::span<const Tensor> inputs, const Workers& workers,
                                  Trace* trace) const = 0;
};

}  // namespace tapetum
