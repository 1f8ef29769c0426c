#include "models/sam3/graphs.h"

#include "models/sam/graphs.h"
#include "models/sam3/modules/layers.h"
#include "models/sam3/modules/modules.h"

namespace tapetum::sam3 {
namespace {

Value floats(std::string name, Dims shape) {
  return Value::input(std::move(name), DType::kFloat32, std::move(shape));
}

Value picture(std::string name, int64_t side, int64_t channels) {
  return floats(std::move(name), {1, side, side, channels});
}

Value trunk_input(const Config& config) {
  return picture("trunk", config.grid_size, config.vit.stack.width);
}

Value tokens_input(const std::string& name, const Config& config) {
  return floats(name, {1, Dim::symbol(name + "_tokens"), config.width});
}

}  // namespace

Graph image_encoder_graph(const Weights& model, const Config& config) {
  const Value pixels = picture("pixels", config.input_size, 3);
  const Value trunk = vit(pixels, model["vision_encoder.backbone"], config);
  const Value features = neck_level(trunk, model["vision_encoder.neck"], 2, config);
  return {{pixels}, {{"trunk", trunk}, {"features", features}}};
}

Graph text_encoder_graph(const Weights& model, const Config& config) {
  const Value ids = Value::input("ids", DType::kInt64, {1, Dim::symbol("tokens")});
  const Value kept = Value::input("kept", DType::kInt64, {Dim::symbol("kept")});
  return {{ids, kept}, {{"text", op::gather(text_encoder(ids, model, config), kept, 1)}}};
}

Graph geometry_encoder_graph(const Weights& model, const Config& config) {
  const Value features = picture("features", config.grid_size, config.width);
  const Dim count = Dim::symbol("examples");
  const Dims shares = {count, config.roi_size, config.grid_size};
  const Examples in{floats("boxes", {1, count, 4}), floats("waves", {1, count, config.width + 2}),
                    Value::input("kinds", DType::kInt64, {1, count}), floats("row_shares", shares),
                    floats("column_shares", shares)};
  return {{features, in.boxes, in.waves, in.kinds, in.row_shares, in.column_shares},
          {{"geometry", geometry_encoder(in, features, model["geometry_encoder"], config)}}};
}

Graph detector_graph(const Weights& model, const Config& config) {
  const Value features = picture("features", config.grid_size, config.width);
  const Value text = tokens_input("text", config);
  const Value geometry = tokens_input("geometry", config);
  const Value prompt = op::concat({text, geometry}, 1);
  const Value positions = cell_positions(config);
  const Value memory = fusion_encoder(op::reshape(features, {1, -1, config.width}), prompt,
                                      positions, model["detr_encoder"], config);
  const Decoded found = box_decoder(memory, prompt, positions, model["detr_decoder"], config);
  return {{features, text, geometry},
          {{"logits", match_logits(found.queries, prompt, model["dot_product_scoring"], config)},
           {"boxes", found.boxes},
           {"presence", found.presence},
           {"queries", found.queries},
           {"memory", memory},
           {"prompt", prompt}}};
}

Graph mask_neck_graph(const Weights& model, const Config& config) {
  const Value trunk = trunk_input(config);
  const Weights neck = model["vision_encoder.neck"];
  return {{trunk},
          {{"fine", neck_level(trunk, neck, 1, config)},
           {"finest", neck_level(trunk, neck, 0, config)}}};
}

Graph mask_decoder_graph(const Weights& model, const Config& config) {
  const int64_t side = config.grid_size;
  const Value fine = picture("fine", 2 * side, config.width);
  const Value finest = picture("finest", 4 * side, config.width);
  const Value queries = floats("queries", {1, config.queries, config.width});
  const Value memory = floats("memory", {1, side * side, config.width});
  const Value prompt = tokens_input("prompt", config);
  const Value chosen = Value::input("chosen", DType::kInt64, {Dim::symbol("chosen")});
  return {{fine, finest, queries, memory, prompt, chosen},
          {{"mask_logits", mask_head(op::gather(queries, chosen, 1), memory, prompt, {fine, finest},
                                     model["mask_decoder"], config)}}};
}

Graph tracker_neck_graph(const Weights& neck, const Weights& tracker, const Config& config,
                         const sam::Config& tracker_config) {
  const Value trunk = trunk_input(config);
  return sam::features_graph(trunk, tracker_features(trunk, neck, tracker, config), tracker,
                             tracker_config);
}

}  // namespace tapetum::sam3
