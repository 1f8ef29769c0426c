#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/rows/stage.h"

/// The stages that nodes become. Each factory takes a node for which works_by_rows holds.
namespace tapetum::cpu {

std::optional<Unary> unary_function(const Value& value);
std::optional<Binary> binary_function(const Value& value);
bool is_row_resize(const Value& value);

/// A Linear or Conv, with what follows it where that can be done as its sums leave the registers.
struct FusedProduct {
  Value product;
  /// Absent, as the residual may be.
  Value activation;
  Value residual;
  /// The last of the nodes.
  Value result;
};

Format format_of(const Value& product, const Target& target);
/// `left` holds the rows to multiply, already in the product's format.
std::unique_ptr<Stage> product_stage(const FusedProduct& nodes, Slot left,
                                     const Lowering& lowering);
/// Converts rows of `depth` floats to a narrower format.
std::unique_ptr<Stage> narrow_stage(Slot wide, Slot narrow, int64_t depth, Format format, Isa isa);
/// Copies out the patch under each output pixel of a Conv, into `patches`.
std::unique_ptr<Stage> patch_stage(const Value& conv, Slot patches, const Lowering& lowering);
std::unique_ptr<Stage> max_pool_stage(const Value& value, const Lowering& lowering);

/// A MaxPool for which pooled_rows is not 0.
std::unique_ptr<Stage> row_pool_stage(const Value& value, const Lowering& lowering);

std::unique_ptr<Stage> unary_stage(const Value& value, const Lowering& lowering);
std::unique_ptr<Stage> binary_stage(const Value& value, const Lowering& lowering);
std::unique_ptr<Stage> layer_norm_stage(const Value& value, const Lowering& lowering);
std::unique_ptr<Stage> softmax_stage(const Value& value, const Lowering& lowering);
std::unique_ptr<Stage> rotary_stage(const Value& value, const Lowering& lowering);
/// A Transpose that keeps the last axis.
std::unique_ptr<Stage> shuffle_stage(const Value& value, const Lowering& lowering);
std::unique_ptr<Stage> resize_stage(const Value& value, const Lowering& lowering);

}  // namespace tapetum::cpu
