#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/kernel.h"

namespace tapetum::cpu {

/// A node, kept so that a run can apply its shape rule.
struct Call {
  Operation operation;
  std::vector<Slot> inputs;
  /// The first; any others follow it.
  Slot output;
};

struct Step {
  std::vector<Call> calls;
  /// Null where nothing need be computed, as for a reshape.
  std::unique_ptr<Kernel> kernel;
  /// For an If, in place of a kernel: what to run if its condition holds, and if not.
  std::unique_ptr<Program> if_true;
  std::unique_ptr<Program> if_false;
};

/// A graph as a list of kernels, for any sizes.
struct Schedule {
  std::vector<Step> steps;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  /// For each slot: the one that owns its memory, and the last step that reads that memory. The
  /// graph's outputs are read after the last step.
  std::vector<Slot> owners;
  std::vector<int64_t> last_reader;
  /// For each slot, absent unless it is a constant. Weights that were packed keep only their shape.
  std::vector<TensorInfo> constants;
};

/// Fuses nodes and chooses their kernels.
Schedule make_schedule(const Graph& graph, const Target& target);

}  // namespace tapetum::cpu
