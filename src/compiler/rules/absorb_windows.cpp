#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {
namespace {

const Ints& window_of(const Value& partition) { return partition.attributes().get<Ints>("window"); }

/// Every padding token is the same, so it passes through a tokenwise operator once, as a constant.
Value partition_after_tokenwise(const Value& value, const Value& partition) {
  const Dim& channels = partition.dim(-1);
  if (!channels.is_number() || value.dtype() != partition.dtype()) return {};
  Value padding = partition.operand(1);
  Value new_padding = value.operand(2);  // What a Linear makes of zeros.
  if (padding || !value.is(fused::kLinear)) {
    if (!padding) padding = Value::constant(Tensor::zeros(partition.dtype(), {channels.number()}));
    new_padding = op::reshape(with_first_operand(value, op::reshape(padding, {1, 1, 1, -1})), {-1});
  }
  return with_operands(partition, {with_first_operand(value, partition.operand(0)), new_padding});
}

/// Pooling may come first where no cell straddles two windows, or the image's edge.
Value partition_after_pool(const Value& pool, const Value& partition) {
  const Value& image = partition.operand(0);
  const Ints& cell = pool.attributes().get<Ints>("kernel_shape");
  if (pool.attributes().get<Ints>("strides") != cell ||
      pool.attributes().get<Ints>("pads") != Ints(4, 0)) {
    return {};
  }
  Ints window = window_of(partition);
  for (const int axis : {0, 1}) {
    const Dim& size = image.dim(axis + 1);
    if (window[axis] % cell[axis] != 0 || floor_div(size, cell[axis]) * cell[axis] != size)
      return {};
    window[axis] /= cell[axis];
  }
  return make_node(fused::kWindowPartition, {with_first_operand(pool, image), partition.operand(1)},
                   {{"window", window}});
}

Value attend_in_place(const Value& merge, const Value& attention) {
  std::vector<Value> operands = attention.node().inputs;
  operands.resize(fused::kAttentionInputs);
  const Value query = operands[fused::kQuery];
  const Value key = operands[fused::kKey];
  const Value value = operands[fused::kValue];
  if (!query.is(fused::kWindowPartition) || !key.is(fused::kWindowPartition) ||
      !value.is(fused::kWindowPartition) || operands[fused::kMask] ||
      attention.attributes().has("key_window")) {
    return {};
  }
  const auto grid = [](const Value& partition) {
    const Value& image = partition.operand(0);
    const Ints& window = window_of(partition);
    return Dims{image.dim(0), floor_div(image.dim(1) + (window[0] - 1), window[0]),
                floor_div(image.dim(2) + (window[1] - 1), window[1])};
  };
  const auto tokens = [](const Value& x) { return Dims(x.shape().begin(), x.shape().end() - 1); };
  if (grid(query) != grid(key) || window_of(key) != window_of(value) ||
      tokens(key.operand(0)) != tokens(value.operand(0)) ||
      tokens(query.operand(0)) != tokens(merge)) {
    return {};
  }
  for (const int input : {fused::kQuery, fused::kKey, fused::kValue}) {
    operands[input] = attention.operand(input).operand(0);
  }
  operands[fused::kKeyPadding] = key.operand(1);
  operands[fused::kValuePadding] = value.operand(1);
  return make_node(fused::kAttention, std::move(operands),
                   attention.attributes()
                       .with("query_window", window_of(query))
                       .with("key_window", window_of(key)),
                   node_name(attention));
}

}  // namespace

Value absorb_windows(const Value& value, const Surroundings& around) {
  const Value& x = value.operand(0);
  if (x.is(fused::kWindowPartition)) {
    if (is_tokenwise(value)) return partition_after_tokenwise(value, x);
    if (value.is(fused::kMaxPool)) return partition_after_pool(value, x);
  }
  if (value.is(fused::kWindowMerge) && around.uses.single(x)) {
    if (is_tokenwise(x) && x.operand(0).dtype() == x.dtype())
      return with_first_operand(x, with_first_operand(value, x.operand(0)));
    if (x.is(fused::kAttention)) return attend_in_place(value, x);
  }
  return {};
}

}  // namespace tapetum::rules
