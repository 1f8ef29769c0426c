#include "models/sam/onnx/export.h"

#include "models/sam/graphs.h"
#include "models/sam/modules/mask_decoder.h"
#include "models/sam/modules/prompt_encoder.h"
#include "models/sam/onnx/signature.h"

namespace tapetum::sam {
namespace {

constexpr const char* kFinest = "high_res_feats_0";
constexpr const char* kFine = "high_res_feats_1";

const char* embedding_name(const Config& config) {
  return config.generation == Generation::kSam ? "image_embeddings" : "image_embed";
}

Value add_input(Graph& graph, std::string_view name, Dims shape) {
  return graph.inputs.emplace_back(
      Value::input(std::string(name), DType::kFloat32, std::move(shape)));
}

Value add_picture(Graph& graph, std::string_view name, int64_t channels, int64_t side) {
  return nn::channels_last(add_input(graph, name, {1, channels, side, side}));
}

Value prompt_tokens(Graph& graph, const Weights& model, const Config& config) {
  const Dim count = Dim::symbol("num_points");
  Value points = add_input(graph, kMetaNames.points, {1, count, 2});
  Value labels = op::cast(add_input(graph, kMetaNames.labels, {1, count}), DType::kInt64);
  if (config.generation == Generation::kSam2) {
    const auto padding = static_cast<int64_t>(Label::kPadding);
    points = op::concat({points, Value::constant(Tensor::zeros(DType::kFloat32, {1, 1, 2}))}, 1);
    labels = op::concat({labels, Value::constant(Tensor::from<int64_t>({1, 1}, {padding}))}, 1);
  }
  return point_tokens(points, labels, model, config);
}

Value dense_prompt(Graph& graph, const Weights& model, const Config& config) {
  const Value mask = add_picture(graph, kMaskInput, 1, config.logits_size());
  const Value has_mask = add_input(graph, kHasMaskInput, {1});
  return op::add(op::mul(has_mask, mask_embedding(mask, model, config)),
                 op::mul(op::sub(op::scalar(1), has_mask), no_mask_embedding(model, config)));
}

}  // namespace

Graph exported_encoder(const Weights& model, const Config& config) {
  Graph graph;
  const char* name = config.generation == Generation::kSam ? "input_image" : "image";
  const ImageFeatures image =
      image_features(add_picture(graph, name, 3, config.input_size), model, config);
  if (image.fine) {
    graph.outputs = {{kFinest, nn::channels_first(image.finest)},
                     {kFine, nn::channels_first(image.fine)}};
  }
  graph.outputs.push_back({embedding_name(config), nn::channels_first(image.embedding)});
  return graph;
}

Graph exported_decoder(const Weights& model, const Config& config) {
  Graph graph;
  ImageFeatures image{
      .embedding = add_picture(graph, embedding_name(config), config.width, config.grid_size)};
  if (config.generation == Generation::kSam2) {
    image.finest = add_picture(graph, kFinest, config.width / 8, 4 * config.grid_size);
    image.fine = add_picture(graph, kFine, config.width / 4, 2 * config.grid_size);
  }
  const Value tokens = prompt_tokens(graph, model, config);
  image.embedding = op::add(image.embedding, dense_prompt(graph, model, config));
  const MaskPredictions masks =
      mask_decoder(image, image_positions(model, config), tokens, model["mask_decoder"], config);
  graph.outputs = {{std::string(kMetaNames.scores), masks.scores}, {"low_res_masks", masks.logits}};
  return graph;
}

}  // namespace tapetum::sam
