#pragma once

#include <memory>

#include "backends/cpu/rows/stage.h"

/// Work whose addresses come from a tensor. Each lowering returns null for other nodes.
namespace tapetum::cpu {

/// A Gather of whole rows, or the maximum of each run of rows. Either can begin a pipeline.
bool picks_rows(const Value& value);
std::unique_ptr<Stage> picking_stage(const Value& value, const Lowering& lowering);

/// A ScatterND of floats.
std::unique_ptr<Kernel> lower_scatter(const Value& value, const Lowering& lowering);
/// A TopK of floats along the last axis.
std::unique_ptr<Kernel> lower_top_k(const Value& value, const Lowering& lowering);

}  // namespace tapetum::cpu
