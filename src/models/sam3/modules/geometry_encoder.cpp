#include "models/sam3/modules/layers.h"
#include "models/sam3/modules/modules.h"

namespace tapetum::sam3 {
namespace {

/// RoIAlign, which is one weighted sum down the rows and another along the columns, and then the
/// convolution that covers its result.
Value pooled_boxes(const Examples& examples, const Value& picture, const Weights& weights,
                   const Config& config) {
  const int64_t side = config.grid_size;
  const int64_t bins = config.roi_size;
  const int64_t width = config.width;
  const Value strips = op::matmul(op::reshape(examples.row_shares, {-1, side}),
                                  op::reshape(picture, {side, side * width}));
  const Value cells = op::matmul(op::unsqueeze(examples.column_shares, 1),
                                 op::reshape(strips, {-1, bins, side, width}));
  const Value filter = nn::channels_last(weights["weight"].constant({width, width, bins, bins}));
  return op::linear(op::reshape(cells, {1, -1, bins * bins * width}),
                    op::reshape(filter, {width, -1}), weights["bias"].constant({width}),
                    weights.name());
}

Value example_tokens(const Examples& examples, const Value& features, const Weights& weights,
                     const Config& config) {
  const int64_t width = config.width;
  Value box = nn::linear(examples.boxes, weights["boxes_direct_project"], width);
  box = op::add(box, pooled_boxes(examples, norm(features, weights["vision_layer_norm"]),
                                  weights["boxes_pool_project"], config));
  box = op::add(box, nn::linear(examples.waves, weights["boxes_pos_enc_project"], width));
  const Value has_box = Value::constant(Tensor::from<float>({3, 1}, {1, 1, 0}));
  const Value kinds = op::concat({nn::embedding(weights["label_embed"], 2, width),
                                  nn::embedding(weights["cls_embed"], 1, width)},
                                 0);
  return op::add(op::mul(box, op::gather(has_box, examples.kinds, 0)),
                 op::gather(kinds, examples.kinds, 0));
}

}  // namespace

Value geometry_encoder(const Examples& examples, const Value& features, const Weights& weights,
                       const Config& config) {
  const Stack& stack = config.geometry;
  const Value cells = op::reshape(features, {1, -1, config.width});
  const Value placed = op::add(cells, cell_positions(config));
  Value x = nn::linear(example_tokens(examples, features, weights, config), weights["final_proj"],
                       config.width);
  x = norm(x, weights["prompt_layer_norm"]);
  for (int64_t i = 0; i < stack.layers; ++i) {
    const Weights layer = weights["layers"][i];
    const Value n = norm(x, layer["layer_norm1"]);
    x = op::add(x, attend(n, n, n, layer["self_attn"], {stack.heads}));
    x = op::add(x, attend(norm(x, layer["layer_norm2"]), placed, cells, layer["cross_attn"],
                          {stack.heads}));
    x = op::add(x, feed_forward(norm(x, layer["layer_norm3"]), layer["mlp"], stack));
  }
  return norm(x, weights["output_layer_norm"]);
}

}  // namespace tapetum::sam3
