#pragma once

#include <memory>

#include "backends/cpu/kernel.h"
#include "compiler/rewrite.h"

/// Convolutions that are not a product of patches. Each lowering returns null for other nodes.
namespace tapetum::cpu {

/// A Rule. Marks the 3x3 convolutions that gain by Winograd's method, and gives each the sum and
/// the Relu that follow it.
Value use_winograd(const Value& value, const Surroundings& around);
std::unique_ptr<Kernel> lower_winograd(const Value& value, const Lowering& lowering);

std::unique_ptr<Kernel> lower_sparse_conv(const Value& value, const Lowering& lowering);

}  // namespace tapetum::cpu
