#pragma once

#include <numbers>

#include "support/random_graphs/growth.h"

/// Elementwise operators, products and norms, in the spellings that exporters use.
namespace tapetum::test::motifs {

inline Value activation(Growth& g, const Value& x) {
  if (g.one_in(6)) return make_node("Gelu", {x}, {{"approximate", "tanh"}});
  return make_node(g.pick({"Relu", "Relu", "Sigmoid", "Gelu", "Neg", "Tanh", "Identity"}), {x});
}

/// A shape that broadcasts against `x`, and may enlarge it.
inline Shape beside(Growth& g, const Value& x) {
  Shape shape;
  for (int axis = g.between(0, x.rank()); axis < x.rank(); ++axis) {
    const Dim& dim = x.dim(axis);
    const bool spans = dim.is_number() && !g.one_in(3);
    shape.push_back(!spans ? 1 : dim == 1 && g.one_in(4) ? 3 : dim.number());
  }
  if (g.one_in(12)) shape.insert(shape.begin(), x.rank() + 1 - shape.size(), 1);
  return shape;
}

inline Value second_operand(Growth& g, const Value& x) {
  const Shape shape = beside(g, x);
  switch (g.between(0, 5)) {
    case 0:
      return op::expand(g.weight(shape), Growth::sizes(x.shape(), x));
    case 1: {
      const Ints order = g.permutation(std::ssize(shape));
      Shape stored(shape.size());
      for (size_t axis = 0; axis < shape.size(); ++axis) stored[order[axis]] = shape[axis];
      return op::transpose(g.input(g.floats(stored), to_dims(stored)), order);
    }
    case 2:
      return g.input(g.floats(shape), to_dims(shape));
    default:
      return g.weight(shape);
  }
}

inline Value binary(Growth& g, const Value& x) {
  const Value other = second_operand(g, x);
  if (g.one_in(6)) return op::div(x, op::add(make_node("Abs", {other}), op::scalar(0.5F)));
  return g.either(g.pick({"Add", "Add", "Sub", "Mul", "Mul", "Max"}), x, other);
}

inline Value residual(Growth& g, const Value& x) {
  std::vector<Value> alike = {x};
  for (const Value& value : g.shared) {
    if (value.shape() == x.shape()) alike.push_back(value);
  }
  return g.either(g.pick({"Add", "Add", "Sub", "Mul"}), x, g.pick(alike));
}

inline Value gemm(Growth& g, const Value& x, int64_t out) {
  const int64_t in = x.dim(-1).number();
  const int64_t left_swapped = g.between(0, 1);
  const int64_t right_swapped = g.between(0, 1);
  const Value left = left_swapped != 0 ? op::transpose(x, {1, 0}) : x;
  const Value right = g.weight(right_swapped != 0 ? Shape{out, in} : Shape{in, out}, g.gain(in));
  const Value addend = g.one_in(4) ? Value() : g.weight(g.pick<Shape>({{out}, {1, out}, {1}, {}}));
  return make_node("Gemm", {left, right, addend},
                   {{"transA", left_swapped},
                    {"transB", right_swapped},
                    {"alpha", g.pick({1.0F, 0.5F})},
                    {"beta", g.pick({1.0F, -2.0F})}});
}

inline Value linear_to(Growth& g, const Value& x, int64_t out) {
  const int64_t in = x.dim(-1).number();
  if (x.rank() == 2 && g.one_in(2)) return gemm(g, x, out);
  if (g.one_in(2)) {
    const Value weight = g.weight({out, in}, g.gain(in));
    return op::linear(x, weight, g.one_in(3) ? Value() : g.weight({out}));
  }
  const Value product = g.inner(op::matmul(x, g.weight({in, out}, g.gain(in))));
  return g.one_in(4) ? product : g.either("Add", product, g.weight({out}));
}

inline Value linear(Growth& g, const Value& x) { return linear_to(g, x, g.width()); }

inline Value perceptron(Growth& g, const Value& x) {
  Value hidden = g.inner(linear(g, x));
  if (!g.one_in(4)) hidden = g.inner(activation(g, hidden));
  Value y = g.inner(linear_to(g, hidden, x.dim(-1).number()));
  if (g.one_in(3)) y = g.inner(activation(g, y));
  return g.either("Add", x, y);
}

/// A product of two values that both vary.
inline Value product(Growth& g, const Value& x) {
  Growth::require(x.rank() >= 2);
  const int64_t depth = x.dim(-1).number();
  Shape shape = beside(g, x);
  shape.resize(std::max<size_t>(shape.size(), 2));
  const bool swapped = g.one_in(2);
  shape.end()[swapped ? -1 : -2] = depth;
  shape.end()[swapped ? -2 : -1] = g.width();
  const Value stored = g.input(g.constant(shape, g.gain(depth)).tensor(), to_dims(shape));
  Ints order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.end()[-1], order.end()[-2]);
  return op::matmul(x, swapped ? op::transpose(stored, order) : stored);
}

inline Value reduce(std::string_view op, const Value& x, const Ints& axes, int64_t keeps = 1) {
  return make_node(op, {x, op::ints(axes)}, {{"keepdims", keeps}});
}

inline Value power(const Value& x, float exponent) {
  return make_node("Pow", {x, op::scalar(exponent)});
}

inline Value layer_norm(Growth& g, const Value& x) {
  // A small one would magnify rounding wherever a row is nearly constant.
  const float epsilon = g.pick({0.01F, 0.1F});
  if (g.one_in(3)) {
    const Shape row = {x.dim(-1).number()};
    const Value scale = g.weight(row);
    return op::layer_norm(x, scale, g.one_in(3) ? Value() : g.weight(row), epsilon);
  }
  const int64_t axis = g.one_in(3) ? g.axis_of(x) : -1;
  const auto mean = [&](const Value& of) {
    const Ints axes = {g.misses() ? g.axis_of(x) : axis};
    return g.inner(reduce(g.misses() ? "ReduceMax" : "ReduceMean", of, axes));
  };
  const Value centred = g.inner(op::sub(x, mean(g.misses() ? op::relu(x) : x)));
  const Value base = g.misses() ? x : centred;
  const Value square = g.one_in(2) ? op::mul(base, base) : power(base, g.misses() ? 4 : 2);
  const Value spread = g.either("Add", mean(square), op::scalar(epsilon));
  const Value root =
      g.one_in(2) ? make_node("Sqrt", {spread}) : power(spread, g.misses() ? 1 : 0.5F);
  const std::vector<Value> inverses = {make_node("Reciprocal", {root}), power(spread, -0.5F),
                                       op::div(op::scalar(g.misses() ? 2 : 1), root)};
  Value y = g.one_in(2) ? op::div(centred, root) : g.either("Mul", centred, g.pick(inverses));
  for (int64_t steps = g.between(0, 3); steps > 0; --steps) {
    Shape row((x.rank() - axis - 1) % x.rank() + 1, 1);
    row[0] = x.dim(axis).number();
    const Value weight = g.weight(g.misses() ? beside(g, x) : row);
    y = g.either(g.one_in(2) ? "Mul" : "Add", g.inner(y), weight);
  }
  return y;
}

inline Value batch_norm(Growth& g, const Value& x) {
  const Shape channels = {x.dim(1).number()};
  return make_node("BatchNormalization",
                   {x, g.weight(channels), g.constant(channels), g.constant(channels),
                    Value::constant(g.floats(channels, 0.5F, 2))},
                   {{"epsilon", 0.1F}});
}

inline Value gelu(Growth& g, const Value& x) {
  const auto number = [&](double exact) {
    return op::scalar(static_cast<float>(g.misses() ? exact * 1.05 : exact));
  };
  const Value argument = g.misses() ? op::relu(x) : x;
  Value curve;
  if (g.one_in(2)) {
    curve = make_node(g.misses() ? "Tanh" : "Erf",
                      {g.one_in(2) ? op::div(argument, number(std::numbers::sqrt2))
                                   : g.either("Mul", argument, number(1 / std::numbers::sqrt2))});
  } else {
    const Value cube = g.one_in(2) ? power(argument, 3) : op::mul(op::mul(x, x), argument);
    const Value sum = g.either("Add", x, op::mul(cube, number(0.044715)));
    curve = make_node("Tanh", {op::mul(sum, number(std::sqrt(2 / std::numbers::pi)))});
  }
  const std::vector<Value> factors = {x, g.either("Add", g.inner(curve), number(1)), number(0.5)};
  const Ints order = g.permutation(3);
  return op::mul(g.inner(op::mul(factors[order[0]], factors[order[1]])), factors[order[2]]);
}

inline Value softmax(Growth& g, const Value& x) {
  const int64_t axis = g.one_in(3) ? g.axis_of(x) : -1;
  if (g.one_in(2)) return op::softmax(x, axis);
  const Value largest = reduce("ReduceMax", x, {g.one_in(3) ? g.axis_of(x) : axis});
  return op::softmax(op::sub(x, largest), axis);
}

inline Value mean(Growth& g, const Value& x) {
  Ints axes = g.permutation(x.rank());
  axes.resize(g.between(0, std::min(x.rank(), 2)));
  const Value reduced = reduce("ReduceMean", x, axes, g.between(0, 1));
  return reduced.rank() == x.rank() && g.one_in(2) ? op::sub(x, reduced) : reduced;
}

inline Value top_values(Growth& g, const Value& x) {
  const int64_t axis = g.one_in(4) ? g.axis_of(x) : -1;
  const Value count = op::ints({g.between(0, x.dim(axis).number())});
  return make_node({find_operator("TopK"), {{"axis", axis}, {"largest", g.between(0, 1)}}, 2},
                   {x, count});
}

}  // namespace tapetum::test::motifs
