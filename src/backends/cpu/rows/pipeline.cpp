#include "backends/cpu/rows/pipeline.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "backends/cpu/indexing/indexing.h"
#include "backends/cpu/odometer.h"
#include "backends/cpu/pool_in_cells.h"
#include "backends/cpu/rows/pipeline_kernel.h"
#include "backends/cpu/rows/stages.h"
#include "backends/cpu/sampling/stages.h"
#include "compiler/patterns.h"
#include "compiler/sizes.h"
#include "graph/operators/deformable.h"
#include "graph/operators/fused.h"

namespace tapetum::cpu {
namespace {

bool is_product(const Value& value) {
  return value.is(fused::kLinear) || value.is(fused::kConv) || value.is(fused::kDeformConv);
}

bool has_constant_weights(const Value& value) {
  const Tensor& weight = value.operand(1).tensor();
  return weight && weight.count() > 0 && (!value.operand(2) || value.operand(2).tensor());
}

bool is_over_last_axis(const Value& value) {
  return normalise_axis(value.attributes().get<int64_t>("axis", -1), value.rank()) ==
         value.rank() - 1;
}

bool is_row_norm(const Value& value) {
  const auto spans_row = [&](const Value& weight) {
    return !weight || (weight.rank() == 1 && weight.dim(0) == value.dim(-1));
  };
  return is_over_last_axis(value) && value.node().outputs.size() == 1 &&
         has_constant_weights(value) && spans_row(value.operand(1)) && spans_row(value.operand(2));
}

/// Turns the nodes of one pipeline into stages.
class StageList {
 public:
  StageList(std::span<const Value> nodes, FunctionRef<bool(const Value&)> is_read,
            const Lowering& lowering)
      : is_read_(is_read), lowering_(lowering) {
    for (const Value& node : nodes) {
      readers_.emplace(node, 0);
      for (const Value& input : node.node().inputs) {
        if (const auto found = readers_.find(input); found != readers_.end()) ++found->second;
      }
    }
    // Backwards, so that a product goes with the last node that it can absorb.
    std::unordered_map<Value, FusedProduct> products;
    std::unordered_set<Value> absorbed;
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      const auto match = absorbed.contains(*node) ? std::nullopt : match_product(*node);
      if (!match) continue;
      products.emplace(*node, *match);
      absorbed.insert({match->product, match->activation});
    }
    for (const Value& node : nodes) {
      if (const auto found = products.find(node); found != products.end()) {
        add_product(found->second);
      } else if (!is_reshaping(node) && !absorbed.contains(node)) {
        stages_.push_back(single_stage(node));
      }
    }
  }

  std::vector<std::unique_ptr<Stage>> take() { return std::move(stages_); }

 private:
  /// Made in this pipeline for one reader alone.
  bool is_private(const Value& value) const {
    const auto found = readers_.find(value);
    return found != readers_.end() && found->second == 1 && !is_read_(value);
  }

  std::optional<FusedProduct> match_activated(const Value& value) const {
    if (is_product(value)) return FusedProduct{value, {}, {}, value};
    const Value& x = value.operand(0);
    if (unary_function(value) && is_product(x) && is_private(x))
      return FusedProduct{x, value, {}, value};
    return std::nullopt;
  }

  std::optional<FusedProduct> match_product(const Value& value) const {
    if (!value.is("Add") || !reads_same_row(value, 0) || !reads_same_row(value, 1)) {
      return match_activated(value);
    }
    for (const size_t side : {1, 0}) {
      if (!is_private(value.operand(side))) continue;
      if (const auto match = match_activated(value.operand(side))) {
        return FusedProduct{match->product, match->activation, value.operand(1 - side), value};
      }
    }
    return std::nullopt;
  }

  void add_product(const FusedProduct& nodes) {
    const Value& product = nodes.product;
    Slot left = lowering_.slots[product.operand(0)];
    if (product.is(fused::kConv)) {
      left = --spare_slot_;
      stages_.push_back(patch_stage(product, left, lowering_));
    } else if (product.is(fused::kDeformConv)) {
      left = --spare_slot_;
      stages_.push_back(deformed_patch_stage(product, left, lowering_));
    }
    if (const Format format = format_of(product, lowering_); format != Format::kFp32) {
      const auto [narrowed, is_new] = narrowed_.try_emplace({left, format}, --spare_slot_);
      const Tensor& weight = product.operand(1).tensor();
      if (is_new)
        stages_.push_back(narrow_stage(left, narrowed->second, weight.count() / weight.dim(0),
                                       format, lowering_.isa));
      left = narrowed->second;
    }
    stages_.push_back(product_stage(nodes, left, lowering_));
  }

  std::unique_ptr<Stage> single_stage(const Value& value) const {
    if (unary_function(value)) return unary_stage(value, lowering_);
    if (binary_function(value)) return binary_stage(value, lowering_);
    if (value.is("LayerNormalization")) return layer_norm_stage(value, lowering_);
    if (value.is("Softmax")) return softmax_stage(value, lowering_);
    if (value.is(fused::kRotary)) return rotary_stage(value, lowering_);
    if (value.is("Transpose")) return shuffle_stage(value, lowering_);
    if (picks_rows(value)) return picking_stage(value, lowering_);
    if (value.is("Resize")) return resize_stage(value, lowering_);
    if (value.is(fused::kDeformableAttention)) return deformable_attention_stage(value, lowering_);
    return ends_pipeline(value) ? row_pool_stage(value, lowering_)
                                : max_pool_stage(value, lowering_);
  }

  FunctionRef<bool(const Value&)> is_read_;
  const Lowering& lowering_;
  std::unordered_map<Value, int> readers_;
  /// Products that read the same rows convert them once.
  std::map<std::pair<Slot, Format>, Slot> narrowed_;
  /// Values that only a pipeline has are numbered downwards.
  Slot spare_slot_ = kNoSlot;
  std::vector<std::unique_ptr<Stage>> stages_;
};

}  // namespace

bool works_by_rows(const Value& value) {
  if (value.dtype() != DType::kFloat32 || value.rank() == 0 || value.rank() > kMostAxes)
    return false;
  if (is_product(value)) return has_constant_weights(value);
  if (value.is("LayerNormalization")) return is_row_norm(value);
  if (picks_rows(value)) return true;
  if (value.is(fused::kRotary)) return true;
  if (value.is("Softmax")) return is_over_last_axis(value);
  if (value.is(fused::kDeformableAttention)) return true;
  if (value.is("Transpose")) return permutation_of(value).back() == value.rank() - 1;
  return unary_function(value) || binary_function(value) || value.is(fused::kMaxPool) ||
         is_row_resize(value);
}

bool ends_pipeline(const Value& value) { return pooled_rows(value) > 0; }

bool reads_same_row(const Value& value, size_t input) {
  const Value& operand = value.operand(input);
  if (operand.rank() == 0 || value.rank() == 0) return false;
  if (value.is(fused::kDeformConv)) return input == fused::kSteering;
  if (value.is(fused::kDeformableAttention))
    return input == fused::kOffsets || input == fused::kLogits;
  if (binary_function(value) || (is_reshaping(value) && input == 0)) {
    return operand.dim(-1) == value.dim(-1) && product(operand.shape()) == product(value.shape());
  }
  return input == 0 &&
         (unary_function(value) || value.is(fused::kLinear) || value.is("LayerNormalization") ||
          value.is("Softmax") || value.is(fused::kRotary) || ends_pipeline(value));
}

std::unique_ptr<Kernel> lower_pipeline(std::span<const Value> nodes,
                                       FunctionRef<bool(const Value&)> is_read,
                                       const Lowering& lowering) {
  std::vector<Slot> results;
  for (const Value& node : nodes) {
    if (!is_reshaping(node) && (is_read(node) || ends_pipeline(node)))
      results.push_back(lowering.slots[node]);
  }
  // A node may be in the graph only because another takes its sizes from it.
  std::vector<Value> needed;
  std::unordered_set<Value> wanted;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!wanted.contains(*node) && !is_read(*node) && !ends_pipeline(*node)) continue;
    needed.push_back(*node);
    for (size_t i = 0; i < node->node().inputs.size(); ++i) {
      if (!reads_only_shape(*node, i)) wanted.insert(node->operand(i));
    }
  }
  std::reverse(needed.begin(), needed.end());
  return make_pipeline_kernel(StageList(needed, is_read, lowering).take(), results, lowering);
}

}  // namespace tapetum::cpu
