#include <algorithm>
#include <cmath>

#include "graph/operators/fused.h"
#include "models/sam3/modules/layers.h"
#include "models/sam3/modules/modules.h"

namespace tapetum::sam3 {
namespace {

/// The first half of a head's pairs turn with the column, and the second with the row.
class Rotation {
 public:
  /// Places start anew every `span` cells, and a span is as long as a window, whatever its size.
  Rotation(const Config& config, int64_t span) {
    const VitConfig& vit = config.vit;
    const int64_t side = config.grid_size;
    const int64_t waves = vit.stack.width / vit.stack.heads / 4;
    std::vector<float> cosines;
    std::vector<float> sines;
    for (int64_t cell = 0; cell < side * side; ++cell) {
      for (const int64_t place : {cell % side, cell / side}) {
        for (int64_t wave = 0; wave < waves; ++wave) {
          const double angle = static_cast<double>(place % span * vit.window) / span *
                               std::pow(vit.rope_base, -static_cast<double>(wave) / waves);
          const auto sine = static_cast<float>(std::sin(angle));
          cosines.insert(cosines.end(), 2, static_cast<float>(std::cos(angle)));
          sines.insert(sines.end(), {-sine, sine});
        }
      }
    }
    cosines_ = Value::constant(Tensor::from({side * side, 4 * waves}, cosines));
    sines_ = Value::constant(Tensor::from({side * side, 4 * waves}, sines));
  }

  Value operator()(const Value& x) const {
    return make_node(fused::kRotary, {x, cosines_, sines_});
  }

 private:
  Value cosines_;
  Value sines_;
};

/// A `window` of 0 is the whole picture.
Value rotary_attention(const Value& x, const Weights& weights, const Stack& stack,
                       const Rotation& rotate, int64_t window) {
  const auto project = [&](const char* name) { return nn::linear(x, weights[name], stack.width); };
  const auto cut = [&](const Value& y) { return window > 0 ? op::window_partition(y, window) : y; };
  const Value q = cut(rotate(project("q_proj")));
  const Value k = cut(rotate(project("k_proj")));
  const Value v = cut(project("v_proj"));
  Value mixed = op::attention(q, k, v, {.heads = stack.heads, .name = weights.name()});
  if (window > 0) mixed = op::window_merge(mixed, x.dim(1).number(), x.dim(2).number());
  return nn::linear(mixed, weights["o_proj"], stack.width);
}

Value tiled_positions(const Weights& weights, const Config& config) {
  const int64_t tile = config.vit.tile;
  const int64_t side = config.grid_size;
  const Value table = op::squeeze(weights.constant({1, tile * tile, config.vit.stack.width}), 0);
  std::vector<int64_t> rows(side * side);
  for (int64_t cell = 0; cell < side * side; ++cell) {
    rows[cell] = cell / side % tile * tile + cell % side % tile;
  }
  return op::gather(table, Value::constant(Tensor::from({1, side, side}, rows)), 0);
}

}  // namespace

Value vit(const Value& pixels, const Weights& weights, const Config& config) {
  const VitConfig& own = config.vit;
  const Weights embeddings = weights["embeddings"];
  Value x = nn::conv2d(pixels, embeddings["patch_embeddings.projection"], own.stack.width,
                       {own.patch_size, own.patch_size}, nn::Bias::kWithout);
  x = norm(op::add(x, tiled_positions(embeddings["position_embeddings"], config)),
           weights["layer_norm"]);

  const Rotation in_window(config, own.window);
  const Rotation in_picture(config, config.grid_size);
  for (int64_t i = 0; i < own.stack.layers; ++i) {
    const Weights layer = weights["layers"][i];
    const bool global = std::count(own.global_layers.begin(), own.global_layers.end(), i) > 0;
    x = op::add(x, rotary_attention(norm(x, layer["layer_norm1"]), layer["attention"], own.stack,
                                    global ? in_picture : in_window, global ? 0 : own.window));
    x = op::add(x, feed_forward(norm(x, layer["layer_norm2"]), layer["mlp"], own.stack));
  }
  return x;
}

}  // namespace tapetum::sam3
