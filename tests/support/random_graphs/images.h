#pragma once

#include "graph/operators/fused.h"
#include "support/random_graphs/movement.h"

/// Operators on [batch, channels, height, width].
namespace tapetum::test::motifs {

inline Value channels_first(Growth& g, const Value& x) {
  const Value image = as_image(g, x);
  return g.one_in(2) ? image : op::transpose(image, {0, 3, 1, 2});
}

inline Value after_layer(Growth& g, Value y) {
  if (g.one_in(3)) y = batch_norm(g, g.inner(y));
  if (g.one_in(3)) y = activation(g, g.inner(y));
  return y.rank() == 4 && g.one_in(2) ? op::transpose(y, {0, 2, 3, 1}) : y;
}

inline Ints draws(Growth& g, int count, int64_t least, int64_t most) {
  return g.integers({count}, least, most).to_vector<int64_t>();
}

inline Value convolution(Growth& g, const Value& x) {
  const Value image = x.rank() == 3 ? x : channels_first(g, x);
  const int axes = image.rank() - 2;
  const int64_t group = g.misses() ? image.dim(1).number() : 1;
  Growth::require(group > 0);
  const bool plain = g.one_in(2);
  Shape shape = plain ? Shape(axes, 1) : draws(g, axes, 1, 3);
  shape.insert(shape.begin(), {group > 1 ? group : g.width(), image.dim(1).number() / group});
  const auto setting = [&](int count, int64_t usual) {
    return plain && !g.misses() ? Ints(count, usual) : draws(g, count, usual, usual + 1);
  };
  const Value weight = g.weight(shape, g.gain(element_count(shape) / shape[0]));
  return after_layer(
      g, make_node("Conv", {image, weight, g.one_in(3) ? Value() : g.weight({shape[0]})},
                   {{"group", group},
                    {"strides", setting(axes, 1)},
                    {"dilations", setting(axes, 1)},
                    {"pads", setting(2 * axes, 0)}}));
}

/// Wide enough for Winograd's method.
inline Value wide_convolution(Growth& g, const Value& x) {
  const int64_t channels = g.between(32, 35);
  const Value image = op::transpose(linear_to(g, as_image(g, x), channels), {0, 3, 1, 2});
  Growth::require(g.numbers(image).count() < 5000);
  const int64_t dilation = g.between(1, 2);
  const Value weight = g.constant({channels, channels, 3, 3}, g.gain(9 * channels));
  const Value y = make_node("Conv", {image, weight, g.constant({channels})},
                            {{"dilations", Ints(2, dilation)}, {"pads", Ints(4, dilation)}});
  return after_layer(g, g.one_in(2) ? y : g.either("Add", g.inner(y), image));
}

inline Value transposed_convolution(Growth& g, const Value& x) {
  const Value image = channels_first(g, x);
  const Ints kernel = draws(g, 2, 1, 3);
  const Shape shape = {image.dim(1).number(), g.between(1, 5), kernel[0], kernel[1]};
  const Value weight = g.weight(shape, g.gain(shape[0]));
  return after_layer(
      g, make_node("ConvTranspose", {image, weight, g.one_in(3) ? Value() : g.weight({shape[1]})},
                   {{"strides", g.misses() ? draws(g, 2, 1, 3) : kernel},
                    {"pads", draws(g, 4, 0, g.misses() ? 1 : 0)},
                    {"output_padding", draws(g, 2, 0, g.misses() ? 1 : 0)}}));
}

inline Value pool(Growth& g, const Value& x) {
  const Value image = g.one_in(2) ? op::transpose(g.inner(linear(g, as_image(g, x))), {0, 3, 1, 2})
                                  : channels_first(g, x);
  const Ints kernel = draws(g, 2, 1, 3);
  return after_layer(g, make_node("MaxPool", {image},
                                  {{"kernel_shape", kernel},
                                   {"strides", g.one_in(4) ? draws(g, 2, 1, 2) : kernel},
                                   {"pads", draws(g, 4, 0, g.one_in(4) ? 1 : 0)},
                                   {"ceil_mode", int64_t{g.misses() ? 1 : 0}}}));
}

inline Value resize(Growth& g, const Value& x) {
  const Value image = channels_first(g, x);
  const Attributes attributes = {
      {"mode", g.pick({"nearest", "linear", "cubic"})},
      {"coordinate_transformation_mode",
       g.pick({"half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"})}};
  if (g.one_in(2)) {
    return after_layer(g, make_node("Resize", {image, {}, {}, op::ints(draws(g, 2, 1, 12))},
                                    attributes.with("axes", g.pick<Ints>({{2, 3}, {-1, -2}}))));
  }
  const auto scale = [&] { return g.pick({1.0F, 1.1F, 2.0F, 0.75F}); };
  const Tensor scales = Tensor::vector<float>({1, g.misses() ? scale() : 1, scale(), scale()});
  return after_layer(g, make_node("Resize", {image, {}, Value::constant(scales)}, attributes));
}

inline Value group_norm(Growth& g, const Value& x) {
  const Value image = as_image(g, x);
  const int64_t channels = image.dim(3).number();
  return make_node(fused::kGroupNorm, {image, g.weight({channels}), g.weight({channels})},
                   {{"num_groups", divisor_of(g, channels)}, {"epsilon", 0.1F}});
}

}  // namespace tapetum::test::motifs
