#include "backends/tenstorrent/wide.h"

#include <algorithm>

#include "backends/tenstorrent/flops.h"
#include "graph/operators/deformable.h"
#include "graph/operators/fused.h"

namespace tapetum::tenstorrent {
namespace {

constexpr int64_t kSmallResult = 1 << 14;

/// Whether a small error in that input makes a large one in the result.
bool is_delicate(const Value& reader, size_t input) {
  for (const char* op : {"ArgMax", "ArgMin", "Cos", "Equal", "Floor", "Greater", "GreaterOrEqual",
                         "Less", "LessOrEqual", "Log", "Sin", "TopK"}) {
    if (reader.is(op)) return true;
  }
  if (reader.is(fused::kDeformConv)) return input == fused::kSteering;
  if (reader.is(fused::kDeformableAttention)) {
    return input == fused::kOffsets || input == fused::kAnchors;
  }
  return input == 1 && reader.is("GridSample");
}

}  // namespace

std::unordered_set<Value> wide_values(std::span<const Value> nodes,
                                      std::span<const Value> results) {
  std::unordered_set<Value> wide;
  for (const Value& result : results) {
    // A capacity must not decide, or results would depend on the bucket.
    const std::optional<Shape> shape = to_shape(result.shape());
    if (shape && element_count(*shape) <= kSmallResult) wide.insert(result);
  }
  for (auto value = nodes.rbegin(); value != nodes.rend(); ++value) {
    const Node& node = value->node();
    bool passes_on = false;
    for (int i = 0; i < std::ssize(node.outputs); ++i)
      passes_on |= wide.contains(value->sibling(i));
    passes_on = passes_on && !is_product(*value) && !value->is("LayerNormalization") &&
                !value->is(fused::kGroupNorm);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value& input = node.inputs[i];
      const bool is_float = input && input.dtype() == DType::kFloat32;
      if (is_float && (passes_on || is_delicate(*value, i))) wide.insert(input);
    }
  }
  return wide;
}

}  // namespace tapetum::tenstorrent
