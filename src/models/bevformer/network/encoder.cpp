#include "graph/operators/deformable.h"
#include "models/bevformer/network/modules.h"

namespace tapetum::bevformer {
namespace {

constexpr int64_t kTemporalPoints = 4;
constexpr int64_t kSpatialPoints = 8;
/// The checkpoint has embeddings for this many levels of features, of which it uses one.
constexpr int64_t kLevels = 4;

/// [cells, 1, 1, 2]: the middle of each cell, from 0 to 1.
Value cell_centres(int64_t side) {
  std::vector<float> centres;
  for (int64_t row = 0; row < side; ++row) {
    for (int64_t column = 0; column < side; ++column) {
      centres.insert(centres.end(), {(column + 0.5F) / side, (row + 0.5F) / side});
    }
  }
  return Value::constant(Tensor::from({side * side, 1, 1, 2}, centres));
}

Value cell_positions(const Weights& scope, const Config& config) {
  const int64_t side = config.bev_side;
  const Value columns = nn::embedding(scope["col_embed"], side, config.width / 2);
  const Value rows = nn::embedding(scope["row_embed"], side, config.width / 2);
  const Value grid = op::concat({op::tile(op::unsqueeze(columns, 0), {side, 1, 1}),
                                 op::tile(op::unsqueeze(rows, 1), {1, side, 1})},
                                2);
  return op::reshape(grid, {config.cells(), config.width});
}

Value embed_can_bus(const Value& can_bus, const Weights& scope, int64_t width) {
  const Value hidden = op::relu(nn::linear(can_bus, scope[0], width / 2));
  return nn::layer_norm(op::relu(nn::linear(hidden, scope[2], width)), scope["norm"],
                        nn::kDefaultEpsilon);
}

Value camera_maps(std::span<const Value> features, const Weights& transformer, int64_t width) {
  const Value cameras = transformer["cams_embeds"].constant({kCameras, width});
  const Value level = op::slice(transformer["level_embeds"].constant({kLevels, width}), 0, 0, 1);
  return op::add(op::concat({features.begin(), features.end()}, 0),
                 op::reshape(op::add(cameras, level), {kCameras, 1, 1, width}));
}

/// A grid that temporal attention samples, and where each cell lies on it.
struct Moment {
  Value grid;
  Value anchors;
};

/// `moments` are the past and the present.
Value temporal_attention(const Value& placed_query, const std::array<Moment, 2>& moments,
                         const Weights& scope, const Config& config) {
  const int64_t width = config.width;
  // One moment's rows of a Linear on concat(past, query). Its columns are split, so that nothing
  // is concatenated.
  const auto steer = [&](std::string_view name, int64_t moment, int64_t per_head) {
    const int64_t outputs = config.heads * 2 * per_head;
    const auto own_rows = [&](const Value& all, const Ints& shape) {
      const Value by_moment = op::reshape(all, {config.heads, 2, -1});
      return op::reshape(op::slice(by_moment, 1, moment, moment + 1), shape);
    };
    const Weights layer = scope[name];
    const Value weight = own_rows(layer["weight"].constant({outputs, 2 * width}), {-1, 2 * width});
    const Value bias = own_rows(layer["bias"].constant({outputs}), {-1});
    return op::add(
        op::linear(moments[0].grid, op::slice(weight, 1, 0, width), bias, layer.name()),
        op::linear(placed_query, op::slice(weight, 1, width, 2 * width), {}, layer.name()));
  };
  const auto attend = [&](int64_t moment) {
    const Value grid =
        op::reshape(moments[moment].grid, {1, config.bev_side, config.bev_side, width});
    return make_node(fused::kDeformableAttention,
                     {nn::linear(grid, scope["value_proj"], width),
                      steer("sampling_offsets", moment, 2 * kTemporalPoints),
                      steer("attention_weights", moment, kTemporalPoints), moments[moment].anchors},
                     {{"heads", config.heads}}, scope.name());
  };
  const Value mean = op::mul(op::add(attend(0), attend(1)), op::scalar(0.5F));
  return nn::linear(mean, scope["output_proj"], width);
}

}  // namespace

Value encode_bev(std::span<const Value> inputs, const Weights& head, const Config& config) {
  const int64_t width = config.width;
  const Weights transformer = head["transformer"];
  const Value maps = camera_maps(inputs.first(kCameras), transformer, width);
  const Value positions = cell_positions(head["positional_encoding"], config);
  const Value centres = cell_centres(config.bev_side);
  const Value shifted = op::add(centres, inputs[kShift]);
  const Value first_query =
      op::add(nn::embedding(head["bev_embedding"], config.cells(), width),
              embed_can_bus(inputs[kCanBus], transformer["can_bus_mlp"], width));
  const Value turned_history = op::gather(inputs[kHistory], inputs[kHistoryCells], 0);
  const Value fresh = op::sub(op::scalar(1), inputs[kUseHistory]);

  Value query = first_query;
  for (int64_t index = 0; index < config.encoder_layers; ++index) {
    const Weights layer = transformer["encoder"]["layers"][index];
    // Without history, both moments are this layer's query. With it, the present stays the first
    // layer's.
    const Value stand_in = op::mul(query, fresh);
    const auto or_query = [&](const Value& grid, const Value& used) {
      return op::add(stand_in, op::mul(grid, used));
    };
    const Moment past = {or_query(turned_history, inputs[kHistoryKept]), shifted};
    const Moment present = {index == 0 ? query : or_query(first_query, inputs[kUseHistory]),
                            centres};
    const Value remembered = temporal_attention(op::add(query, positions), {past, present},
                                                layer["attentions"][0], config);
    query = add_and_norm(query, remembered, layer, 0);

    const Weights spatial = layer["attentions"][1];
    const Value seen =
        deformable_attention(query, maps, inputs[kViewAnchors], inputs[kViewCameras],
                             spatial["deformable_attention"], config.heads, kSpatialPoints);
    query = add_and_norm(query, nn::linear(seen, spatial["output_proj"], width), layer, 1);
    query = add_and_norm(query, feed_forward(query, layer), layer, 2);
  }
  return query;
}

}  // namespace tapetum::bevformer
