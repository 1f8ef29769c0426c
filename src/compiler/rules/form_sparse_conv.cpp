#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"
#include "graph/operators/sparse.h"

namespace tapetum::rules {

Value form_sparse_conv(const Value& value, const Surroundings& around) {
  if (value.is(sparse::kImplicitGemm)) {
    const Tensor& weight = value.operand(1).tensor();
    if (!weight || weight.count() == 0) return {};
    const int64_t taps = weight.count() / weight.dim(0) / weight.dim(-1);
    const Value by_tap = Value::constant(weight.reshaped({weight.dim(0), taps, weight.dim(-1)}));
    return make_node(sparse::kConv, {value.operand(0), by_tap, {}, value.operand(2)}, {},
                     node_name(value));
  }
  if (!value.is("Add")) return {};
  for (const int side : {0, 1}) {
    const Value& conv = value.operand(side);
    if (!conv.is(sparse::kConv) || conv.operand(2) || !around.uses.single(conv)) continue;
    if (const Value bias = as_row(value.operand(1 - side), conv)) {
      return with_operands(conv, {conv.operand(0), conv.operand(1), bias, conv.operand(3)});
    }
  }
  return {};
}

}  // namespace tapetum::rules
