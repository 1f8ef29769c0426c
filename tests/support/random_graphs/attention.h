#pragma once

#include <limits>

#include "base/arithmetic.h"
#include "support/random_graphs/images.h"

/// Attention and its windows, spelled out in primitives or as our own operators.
namespace tapetum::test::motifs {

/// Query, key and value, each [batch, heads, tokens, width], of x [batch, tokens, channels].
inline std::vector<Value> heads_of(Growth& g, const Value& x, int64_t heads, int64_t width) {
  std::vector<Value> sides;
  if (g.one_in(2)) {
    const Value all = Growth::view(g.inner(linear_to(g, x, 3 * heads * width)),
                                   {x.dim(0), x.dim(1), 3, heads, width});
    const Value stacked = g.inner(op::transpose(all, {2, 0, 3, 1, 4}));
    for (const int64_t side : {0, 1, 2})
      sides.push_back(op::gather(stacked, Value::constant(Tensor::scalar(side)), 0));
    return sides;
  }
  const Shape apart = {1, g.width(), x.dim(2).number()};
  const Value memory = g.one_in(3) ? g.input(g.constant(apart).tensor(), to_dims(apart)) : x;
  const int64_t key_heads = g.one_in(6) ? 1 : heads;
  for (const int side : {0, 1, 2}) {
    const Value& from = side == 0 ? x : memory;
    const int64_t own_heads = side == 0 ? heads : key_heads;
    const int64_t own_width = side == 2 && g.one_in(4) ? g.between(1, 9) : width;
    const Value wide = g.inner(linear_to(g, from, own_heads * own_width));
    sides.push_back(
        g.misses()
            ? Growth::view(wide, {from.dim(0), own_heads, from.dim(1), own_width})
            : op::transpose(Growth::view(wide, {from.dim(0), from.dim(1), own_heads, own_width}),
                            {0, 2, 1, 3}));
  }
  return sides;
}

inline Value scaled(Growth& g, const Value& x) {
  const Value number = op::scalar(g.pick({0.6F, 1.5F, -0.8F}));
  return g.one_in(2) ? op::div(x, number) : g.either("Mul", x, number);
}

inline Value masked(Growth& g, const Value& scores) {
  const Shape shape = beside(g, scores);
  if (g.one_in(2)) return g.either(g.pick({"Add", "Sub"}), scores, second_operand(g, scores));
  // The first key stays: a row without any is NaN before the rewrite, and zero after it.
  Tensor kept = g.integers(shape, 0, 2).cast(DType::kBool);
  for (int64_t i = 0; i < kept.count(); i += shape.empty() ? 1 : shape.back())
    kept.mutable_data<bool>()[i] = true;
  const float filler = g.pick({-std::numeric_limits<float>::infinity(), -1e35F, -2.0F});
  return op::where(g.input(kept, to_dims(shape)), scores, op::scalar(filler));
}

inline Value spelled_attention(Growth& g, const Value& any) {
  const Value image = as_image(g, any);
  const Value x =
      any.rank() == 3
          ? any
          : Growth::view(image, {image.dim(0), image.dim(1) * image.dim(2), image.dim(3)});
  Growth::require(g.numbers(x).dim(1) <= 80);
  const int64_t heads = g.between(1, 3);
  const std::vector<Value> sides = heads_of(g, x, heads, g.between(1, 9));
  const Value query = g.one_in(3) ? scaled(g, sides[0]) : sides[0];
  const Value key = op::transpose(sides[1], {0, 1, 3, 2});
  Value scores = op::matmul(query, g.one_in(3) ? scaled(g, key) : key);
  if (g.one_in(2)) scores = scaled(g, g.inner(scores));
  for (int64_t masks = g.between(0, 2); masks > 0; --masks) scores = masked(g, scores);
  if (g.misses()) scores = g.pick<Motif>({activation, scaled, residual})(g, scores);
  Value weights = g.inner(op::softmax(scores, g.misses() ? -2 : -1));
  if (g.one_in(6)) weights = op::where(make_node("IsNaN", {weights}), op::scalar(0), weights);
  Value mixed = g.inner(op::matmul(weights, sides[2]));
  if (g.one_in(5)) return mixed;
  Dims dims = any.rank() == 3 ? x.shape() : image.shape();
  dims.back() = heads * mixed.dim(3);
  return Growth::view(op::transpose(mixed, {0, 2, 1, 3}), dims, any);
}

inline Value fused_attention(Growth& g, const Value& any) {
  const Value x = as_image(g, any);
  Growth::require(g.numbers(x).dim(1) * g.numbers(x).dim(2) <= 80);
  op::AttentionOptions options = {.heads = g.between(1, 3)};
  const int64_t width = g.between(1, 8);
  std::vector<Value> sides = op::split(g.inner(linear_to(g, x, 3 * options.heads * width)), 3, -1);
  if (g.one_in(2)) {
    for (Value& side : sides) side = linear_to(g, x, options.heads * width);
  }
  if (g.one_in(4)) {
    const Value pooled = op::max_pool2d(op::transpose(sides[0], {0, 3, 1, 2}), {2, 2}, {2, 2});
    sides[0] = op::transpose(pooled, {0, 2, 3, 1});
  }
  const auto size = [&](int side, int axis) { return sides[side].dim(axis).number(); };
  if (g.one_in(2)) {
    options.row_table = g.weight({size(0, 1), size(1, 1), width}, 0.5F);
    options.column_table = g.weight({size(0, 2), size(1, 2), width}, 0.5F);
  }
  if (g.one_in(5)) options.mask = g.weight({size(0, 1) * size(0, 2), size(1, 1) * size(1, 2)});
  return op::attention(sides[0], sides[1], sides[2], options);
}

inline Value in_windows(Growth& g, const Value& any) {
  const Value x = as_image(g, any);
  const Ints window = g.one_in(2) ? Ints(2, g.between(2, 4)) : draws(g, 2, 1, 4);
  const Ints size = {x.dim(1).number(), x.dim(2).number()};
  const int64_t down = ceil_div(size[0], window[0]) + (g.misses() ? 1 : 0);
  const int64_t across = ceil_div(size[1], window[1]);
  Ints pads = {0, 0, 0, 0, 0, down * window[0] - size[0], across * window[1] - size[1], 0};
  if (g.misses()) std::swap(pads[2], pads[6]);
  const Value padded = make_node("Pad", {x, op::ints(pads), op::scalar(g.misses() ? 1 : 0)});
  const auto order = [&] { return g.misses() ? Ints{0, 3, 1, 2, 4, 5} : Ints{0, 1, 3, 2, 4, 5}; };
  const Value tiles =
      Growth::view(padded, {x.dim(0), down, window[0], across, window[1], x.dim(3)});
  Value y = Growth::view(op::transpose(tiles, order()),
                         {x.dim(0) * down * across, window[0], window[1], x.dim(3)}, x);

  y = g.pick<Motif>({fused_attention, fused_attention, fused_attention, fused_attention,
                     spelled_attention, activation, linear})(g, g.inner(y));
  if (g.one_in(2)) y = g.pick<Motif>({linear, activation, layer_norm})(g, g.inner(y));
  Growth::require(y.rank() == 4);

  const Value grid =
      Growth::view(g.inner(y), {x.dim(0), down, across, y.dim(1), y.dim(2), y.dim(3)}, x);
  y = Growth::view(op::transpose(grid, order()),
                   {x.dim(0), down * y.dim(1), across * y.dim(2), y.dim(3)}, x);
  for (const int axis : {0, 1}) {
    const int64_t begin = g.misses() ? 1 : 0;
    const int64_t kept = size[axis] * grid.dim(3 + axis).number() / window[axis];
    y = op::slice(g.inner(y), axis + 1, begin, begin + kept);
  }
  return y;
}

}  // namespace tapetum::test::motifs
