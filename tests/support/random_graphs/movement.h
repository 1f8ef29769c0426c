#pragma once

#include "support/random_graphs/arithmetic.h"

/// Operators that move, pick or repeat elements.
namespace tapetum::test::motifs {

inline Value transpose(Growth& g, const Value& x) {
  if (g.one_in(10)) return make_node("Transpose", {x});
  return op::transpose(x, g.permutation(x.rank()));
}

inline int64_t divisor_of(Growth& g, int64_t number) {
  Ints divisors = {1};
  for (int64_t divisor = 2; divisor <= number; ++divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  return g.pick(divisors);
}

/// Splits and joins neighbouring axes.
inline Value reshape(Growth& g, const Value& x) {
  if (g.one_in(8)) return op::unsqueeze(x, g.between(0, x.rank()));
  if (g.one_in(8)) return make_node("Flatten", {x}, {{"axis", g.between(0, x.rank())}});
  Dims dims = x.shape();
  for (int64_t steps = g.between(1, 3); steps > 0; --steps) {
    const auto at = dims.begin() + g.between(0, std::ssize(dims) - 1);
    if (at + 1 != dims.end() && g.one_in(2)) {
      *at = *at * at[1];
      dims.erase(at + 1);
    } else if (at->is_number()) {
      const int64_t first = divisor_of(g, at->number());
      *at = at->number() / first;
      dims.insert(at, first);
    }
  }
  return Growth::view(x, dims);
}

/// Brings any value to four axes, which the motifs for images need.
inline Value as_image(Growth& g, const Value& x) {
  Dims dims = x.shape();
  for (; dims.size() > 4; dims.erase(dims.begin() + 2)) dims[1] = dims[1] * dims[2];
  while (dims.size() < 4) dims.insert(dims.begin() + g.between(0, std::ssize(dims) - 1), 1);
  return x.rank() == 4 ? x : Growth::view(x, dims);
}

inline Value slice(Growth& g, const Value& x) {
  const int64_t axis = g.axis_of(x);
  const int64_t length = g.numbers(x).dim(static_cast<int>(axis));
  const int64_t step = g.pick({1, 1, 1, 1, 2, -1});
  int64_t begin = g.one_in(2) ? 0 : g.between(0, length / 2);
  int64_t end = g.one_in(3) ? length + 5 : g.between(begin + (g.misses() ? 0 : 1), length + 1);
  if (begin > 0 && g.one_in(3)) begin -= length;
  if (step < 0) std::tie(begin, end) = std::pair(-1, -length - 1);
  return make_node("Slice",
                   {x, op::ints({begin}), op::ints({end}), op::ints({axis}), op::ints({step})});
}

inline Value split(Growth& g, const Value& x) {
  const int64_t axis = g.one_in(2) ? -1 : g.axis_of(x);
  const int64_t count = divisor_of(g, x.dim(axis).number());
  Growth::require(count <= 4);
  const std::vector<Value> parts = op::split(x, static_cast<int>(count), axis);
  const Value first = g.pick(parts);
  return g.one_in(3) ? first : op::mul(first, g.pick(parts));
}

inline Value concat(Growth& g, const Value& x) {
  const int64_t axis = g.axis_of(x);
  if (g.one_in(4)) return op::concat({x, op::slice(x, axis, 0, 0)}, axis);
  return op::concat({activation(g, x), x}, axis);
}

inline Value pad(Growth& g, const Value& x) {
  Ints pads(2 * x.rank(), 0);
  for (int i = 0; i < 2; ++i) pads[g.between(0, 2 * x.rank() - 1)] = g.between(-1, 2);
  return make_node("Pad", {x, op::ints(pads), g.one_in(2) ? Value() : op::scalar(0.5F)});
}

inline Value repeat(Growth& g, const Value& x) {
  const int64_t axis = g.between(0, x.rank());
  const Value once = g.one_in(3) ? x : op::unsqueeze(x, axis);
  Ints repeats(once.rank(), 1);
  repeats[axis % once.rank()] = g.between(1, 3);
  return g.one_in(3) ? op::tile(once, repeats) : op::expand(once, op::ints(repeats));
}

inline Value indices_into(Growth& g, const Value& x, int64_t axis, const Shape& shape) {
  const int64_t length = g.numbers(x).dim(static_cast<int>(axis));
  Growth::require(length > 0);
  const Tensor indices = g.integers(shape, -length, length - 1);
  return g.one_in(3) ? Value::constant(indices) : g.input(indices, to_dims(shape));
}

inline Value gather(Growth& g, const Value& x) {
  const int64_t axis = g.axis_of(x);
  const Shape shape = g.pick<Shape>({{}, {1}, {g.between(1, 9)}, {g.between(1, 9)}, {2, 3}});
  const Value indices = indices_into(g, x, axis, shape);
  return op::gather(x, g.one_in(5) ? op::cast(indices, DType::kInt32) : indices, axis);
}

/// Indices that only repeat across the other axes, as `index.expand_as` leaves them.
inline Value index_elements(Growth& g, const Value& x) {
  const int64_t axis = g.one_in(2) ? 0 : g.between(0, x.rank() - 1);
  Shape once(x.rank(), 1);
  Dims full = x.shape();
  full[axis] = once[axis] = g.between(1, 6);
  if (g.misses()) full[g.between(0, x.rank() - 1)] = 1;
  const Value indices = op::expand(indices_into(g, x, axis, once), Growth::sizes(full, x));
  Value picked = make_node("GatherElements", {x, indices}, {{"axis", axis}});
  if (g.one_in(2)) return picked;
  return make_node("ScatterElements", {x, indices, op::sigmoid(picked)},
                   {{"axis", axis}, {"reduction", g.pick({"none", "add", "mul", "max", "min"})}});
}

/// One wide layer, taken apart as a fused query, key and value are.
inline Value parts_of_linear(Growth& g, const Value& x) {
  const int64_t parts = g.between(2, 3);
  const int64_t width = g.between(1, 6);
  Dims dims = x.shape();
  dims.back() = parts;
  dims.insert(g.misses() ? dims.end() - 1 : dims.end(), width);
  Value whole = Growth::view(g.inner(linear_to(g, x, parts * width)), dims);
  if (g.one_in(2)) whole = transpose(g, g.inner(whole));
  return g.pick<Motif>({slice, split, gather})(g, g.inner(whole));
}

}  // namespace tapetum::test::motifs
