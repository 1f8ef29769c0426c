#include "models/bevformer/network/modules.h"

namespace tapetum::bevformer {
namespace {

constexpr int64_t kObjectPoints = 4;

Value attend_among_objects(const Value& x, const Value& placed, const Weights& scope,
                           int64_t heads) {
  const int64_t width = nn::channels(x);
  const Value weight = scope["in_proj_weight"].constant({3 * width, width});
  const Value bias = scope["in_proj_bias"].constant({3 * width});
  const auto project = [&](const Value& rows, int64_t part) {
    const auto own = [&](const Value& all) {
      return op::slice(all, 0, part * width, (part + 1) * width);
    };
    return op::linear(op::unsqueeze(rows, 0), own(weight), own(bias), scope.name());
  };
  const Value mixed = op::attention(project(placed, 0), project(placed, 1), project(x, 2),
                                    {.heads = heads, .name = scope.name()});
  return nn::linear(op::squeeze(mixed, 0), scope["out_proj"], width);
}

Value regress(Value x, const Weights& branch) {
  for (const int64_t index : {0, 2}) x = op::relu(nn::linear(x, branch[index], nn::channels(x)));
  return nn::linear(x, branch[4], kBoxCodes);
}

Value classify(Value x, const Weights& branch) {
  for (const int64_t index : {0, 3}) {
    x = nn::linear(x, branch[index], nn::channels(x));
    x = op::relu(nn::layer_norm(x, branch[index + 1], nn::kDefaultEpsilon));
  }
  return nn::linear(x, branch[6], kClassCount);
}

Value inverse_sigmoid(const Value& x) {
  const auto floored = [](const Value& y) { return make_node("Max", {y, op::scalar(1e-5F)}); };
  return make_node("Log", {op::div(floored(x), floored(op::sub(op::scalar(1), x)))});
}

/// The code with its centre's offsets replaced by the centre itself, in metres.
Value with_centre(const Value& code, const Value& reference) {
  const auto triple = [](float across, float up) {
    return Value::constant(Tensor::vector<float>({across, across, up}));
  };
  const Value centre =
      op::add(op::mul(reference, triple(2 * kReach, kCeiling - kFloor)), triple(-kReach, kFloor));
  return op::concat({op::slice(centre, 1, 0, 2), op::slice(code, 1, kLogWidth, kZ),
                     op::slice(centre, 1, 2, 3), op::slice(code, 1, kLogHeight, kBoxCodes)},
                    1);
}

}  // namespace

DecodedObjects decode_objects(const Value& bev, const Weights& head, const Config& config) {
  const int64_t width = config.width;
  const Weights transformer = head["transformer"];
  const Value grid = op::reshape(bev, {1, config.bev_side, config.bev_side, width});
  const Value queries = nn::embedding(head["query_embedding"], config.queries, 2 * width);
  const Value positions = op::slice(queries, 1, 0, width);
  Value x = op::slice(queries, 1, width, 2 * width);
  Value reference = op::sigmoid(nn::linear(positions, transformer["reference_points"], 3));
  Value code;
  for (int64_t index = 0; index < config.decoder_layers; ++index) {
    const Weights layer = transformer["decoder"]["layers"][index];
    const Value mixed = attend_among_objects(x, op::add(x, positions),
                                             layer["attentions"][0]["attn"], config.heads);
    x = add_and_norm(x, mixed, layer, 0);

    const Weights cross = layer["attentions"][1];
    const Value anchors = op::reshape(op::slice(reference, 1, 0, 2), {-1, 1, 1, 2});
    const Value seen = deformable_attention(op::add(x, positions), grid, anchors, {}, cross,
                                            config.heads, kObjectPoints);
    x = add_and_norm(x, nn::linear(seen, cross["output_proj"], width), layer, 1);
    x = add_and_norm(x, feed_forward(x, layer), layer, 2);

    code = regress(x, head["reg_branches"][index]);
    const Value step = op::gather(code, op::ints({kX, kY, kZ}), 1);
    reference = op::sigmoid(op::add(step, inverse_sigmoid(reference)));
  }
  return {classify(x, head["cls_branches"][config.decoder_layers - 1]),
          with_centre(code, reference)};
}

}  // namespace tapetum::bevformer
