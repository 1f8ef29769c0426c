#pragma once

#include <memory>

#include "backends/cpu/kernel.h"

/// Kernels for single nodes. Each returns null for a node that is not its own.
namespace tapetum::cpu {

std::unique_ptr<Kernel> lower_attention(const Value& value, const Lowering& lowering);
std::unique_ptr<Kernel> lower_group_norm(const Value& value, const Lowering& lowering);
/// A product of two computed values. One with weights is a stage of a pipeline.
std::unique_ptr<Kernel> lower_matmul(const Value& value, const Lowering& lowering);
/// A transpose that moves the last axis. One that keeps it is a stage of a pipeline.
std::unique_ptr<Kernel> lower_transpose(const Value& value, const Lowering& lowering);
/// Takes any node.
std::unique_ptr<Kernel> lower_to_reference(const Value& value, const Lowering& lowering);

}  // namespace tapetum::cpu
