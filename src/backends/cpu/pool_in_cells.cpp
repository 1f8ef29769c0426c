#include "backends/cpu/pool_in_cells.h"

#include "compiler/patterns.h"
#include "graph/builder.h"
#include "graph/operators/fused.h"

namespace tapetum::cpu {
namespace {

/// A block of rows must hold whole cells and still fit in cache.
constexpr int64_t kLargestCell = 16;

/// The kernel of a MaxPool whose cells cover its input exactly once; otherwise empty.
Ints cell_of(const Value& value) {
  if (!value.is(fused::kMaxPool)) return {};
  const Attributes& given = value.attributes();
  const Ints& cell = given.get<Ints>("kernel_shape");
  const Value& x = value.operand(0);
  const bool covers = given.get<Ints>("strides") == cell && given.get<Ints>("pads") == Ints(4, 0) &&
                      value.dim(1) * cell[0] == x.dim(1) && value.dim(2) * cell[1] == x.dim(2);
  return covers && cell[0] * cell[1] <= kLargestCell ? cell : Ints();
}

}  // namespace

int64_t pooled_rows(const Value& value) {
  const Ints cell = cell_of(value);
  return !cell.empty() && cell[0] == 1 && cell[1] > 1 ? cell[1] : 0;
}

Value pool_in_cells(const Value& value, const Surroundings& around) {
  const Ints cell = cell_of(value);
  const Value& linear = value.operand(0);
  if (cell.empty() || cell[0] == 1 || !linear.is(fused::kLinear) || !around.uses.single(linear))
    return {};
  const Value& x = linear.operand(0);
  const Value split =
      around.sizes.reshape(x, {x.dim(0), value.dim(1), cell[0], value.dim(2), cell[1], x.dim(3)});
  if (!split) return {};
  const Ints run = {1, cell[0] * cell[1]};
  const Value cells =
      around.sizes.reshape(op::transpose(split, {0, 1, 3, 2, 4, 5}),
                           {x.dim(0), value.dim(1), value.dim(2) * run[1], x.dim(3)});
  if (!cells) return {};
  return make_node(fused::kMaxPool, {with_first_operand(linear, cells)},
                   value.attributes().with("kernel_shape", run).with("strides", run),
                   node_name(value));
}

}  // namespace tapetum::cpu
