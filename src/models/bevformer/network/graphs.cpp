#include "models/bevformer/network/graphs.h"

#include <cmath>

#include "base/text.h"
#include "graph/operators/deformable.h"
#include "models/bevformer/network/modules.h"
#include "models/common/made_up.h"

namespace tapetum::bevformer {

Value add_and_norm(const Value& x, const Value& change, const Weights& layer, int64_t norm) {
  return nn::layer_norm(op::add(x, change), layer["norms"][norm], nn::kDefaultEpsilon);
}

Value feed_forward(const Value& x, const Weights& layer) {
  const Weights layers = layer["ffns"][0]["layers"];
  const int64_t width = nn::channels(x);
  return nn::linear(op::relu(nn::linear(x, layers[0][0], 2 * width)), layers[1], width);
}

Value deformable_attention(const Value& query, const Value& maps, const Value& anchors,
                           const Value& sources, const Weights& scope, int64_t heads,
                           int64_t points) {
  return make_node(
      fused::kDeformableAttention,
      {nn::linear(maps, scope["value_proj"], nn::channels(maps)),
       nn::linear(query, scope["sampling_offsets"], heads * points * 2),
       nn::linear(query, scope["attention_weights"], heads * points), anchors, sources},
      {{"heads", heads}}, scope.name());
}

Graph bev_graph(const Weights& weights, const Config& config) {
  constexpr DType kFloat = DType::kFloat32;
  const Size size = config.input_size();
  const int64_t cells = config.cells();
  const Dim views = Dim::symbol("views");
  std::vector<Value> in(kBevInputs);
  for (int camera = 0; camera < kCameras; ++camera) {
    in[camera] = Value::input(
        to_lower(kCameraNames[camera]), kFloat,
        {1, size.height / Config::kStride, size.width / Config::kStride, config.width});
  }
  in[kViewCameras] = Value::input("view_cameras", DType::kInt32, {cells, views});
  in[kViewAnchors] = Value::input("view_anchors", kFloat, {cells, views, kPillarPoints, 2});
  in[kCanBus] = Value::input("can_bus", kFloat, {1, kCanBusSize});
  in[kHistory] = Value::input("history", kFloat, {cells, config.width});
  in[kHistoryCells] = Value::input("history_cells", DType::kInt32, Dims{cells});
  in[kHistoryKept] = Value::input("history_kept", kFloat, {cells, 1});
  in[kShift] = Value::input("shift", kFloat, Dims{Dim(2)});
  in[kUseHistory] = Value::input("use_history", kFloat, Dims{Dim(1)});

  const Weights head = weights["pts_bbox_head"];
  const Value bev = encode_bev(in, head, config);
  const DecodedObjects objects = decode_objects(bev, head, config);
  return {in, {{"logits", objects.logits}, {"boxes", objects.boxes}, {"bev", bev}}};
}

Tensor made_up_parameter(std::string_view name, const Shape& shape) {
  const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
  if (name.ends_with("running_mean")) return made_up_tensor(name, shape, 0, 0.1F);
  if (name.ends_with("bn3.weight")) return made_up_tensor(name, shape, 0.2F, 0.1F);
  if (name.ends_with("sampling_offsets.bias")) return made_up_tensor(name, shape, 0, 3);
  if (has("embed")) return made_up_tensor(name, shape);
  if (shape.size() < 2) return made_up_weight(name, shape);
  float gain = shape.size() == 4 ? 1.4F : 1;
  if (name.ends_with("img_backbone.conv1.weight")) gain /= 64;
  if (has("conv_offset") || (has("reg_branches") && name.ends_with(".4.weight"))) gain /= 5;
  const auto fan_in = static_cast<float>(element_count(std::span(shape).subspan(1)));
  return made_up_tensor(name, shape, 0, gain * std::sqrt(3 / fan_in));
}

}  // namespace tapetum::bevformer
