#pragma once

#include <memory>
#include <span>

#include "backends/cpu/kernel.h"
#include "base/function_ref.h"

/// A pipeline runs many nodes on one block of rows while it is in cache, and then the next block.
/// Everything between two attentions of a transformer is one pipeline, and its intermediate
/// values never reach memory. A row is a vector along the last axis.
namespace tapetum::cpu {

/// Whether the node can be a stage of a pipeline.
bool works_by_rows(const Value& value);

/// Whether the node has fewer rows than its pipeline, so that no stage can follow it.
bool ends_pipeline(const Value& value);

/// Whether a block of `value`'s rows needs no other rows of that input than the block's own.
bool reads_same_row(const Value& value, size_t input);

/// `nodes` are in order, and are reshapes or work by rows. `is_read` says which are needed later.
std::unique_ptr<Kernel> lower_pipeline(std::span<const Value> nodes,
                                       FunctionRef<bool(const Value&)> is_read,
                                       const Lowering& lowering);

}  // namespace tapetum::cpu
