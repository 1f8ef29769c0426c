#include "models/sam/graphs.h"

#include "models/sam/modules/feature_pyramid.h"
#include "models/sam/modules/hiera.h"
#include "models/sam/modules/mask_decoder.h"
#include "models/sam/modules/prompt_encoder.h"
#include "models/sam/modules/vit.h"

namespace tapetum::sam {
namespace {

constexpr const char* kEmbedding = "image_embedding";
constexpr const char* kFine = "fine_features";
constexpr const char* kFinest = "finest_features";

Value picture_input(std::string name, int64_t side, int64_t channels) {
  return Value::input(std::move(name), DType::kFloat32, {1, side, side, channels});
}

ImageFeatures sam2_features(const Value& pixels, const Weights& model, const HieraConfig& config,
                            int64_t width) {
  const Weights encoder = model["vision_encoder"];
  const std::vector<Value> levels =
      feature_pyramid(hiera(pixels, encoder["backbone"], config), encoder["neck"], config, width);
  // These two layers are the decoder's, but depend on the image alone.
  const Weights decoder = model["mask_decoder"];
  return {.embedding = without_memory(levels[2], model),
          .fine = nn::conv2d(levels[1], decoder["conv_s1"], width / 4),
          .finest = nn::conv2d(levels[0], decoder["conv_s0"], width / 8)};
}

}  // namespace

Value without_memory(const Value& embedding, const Weights& model) {
  const int64_t width = nn::channels(embedding);
  return op::add(embedding,
                 op::reshape(model["no_memory_embedding"].constant({1, 1, width}), {width}));
}

ImageFeatures image_features(const Value& pixels, const Weights& model, const Config& config) {
  if (const auto* plain = std::get_if<VitConfig>(&config.image_encoder)) {
    return {.embedding = vit(pixels, model["vision_encoder"], *plain, config.width)};
  }
  return sam2_features(pixels, model, std::get<HieraConfig>(config.image_encoder), config.width);
}

Graph image_encoder_graph(const Weights& model, const Config& config) {
  const Value pixels = picture_input("pixels", config.input_size, 3);
  return features_graph(pixels, image_features(pixels, model, config), model, config);
}

Graph features_graph(const Value& input, const ImageFeatures& image, const Weights& model,
                     const Config& config) {
  if (image.embedding.dim(1).number() != config.grid_size) {
    fail<ModelError>("config.json gives the image encoder {} cells a side, but the decoder {}",
                     image.embedding.dim(1).number(), config.grid_size);
  }
  Graph graph{{input}, {{kEmbedding, op::add(image.embedding, no_mask_embedding(model, config))}}};
  if (image.fine)
    graph.outputs.insert(graph.outputs.end(), {{kFine, image.fine}, {kFinest, image.finest}});
  return graph;
}

Graph mask_encoder_graph(const Weights& model, const Config& config) {
  const Value embedding = picture_input(kEmbedding, config.grid_size, config.width);
  const Value logits = picture_input("mask_input", config.logits_size(), 1);
  const Value change =
      op::sub(mask_embedding(logits, model, config), no_mask_embedding(model, config));
  return {{embedding, logits}, {{"masked_embedding", op::add(embedding, change)}}};
}

Graph prompt_decoder_graph(const Weights& model, const Config& config) {
  ImageFeatures image{.embedding = picture_input(kEmbedding, config.grid_size, config.width)};
  Graph graph{.inputs = {image.embedding}};
  if (config.generation == Generation::kSam2) {
    image.fine = picture_input(kFine, 2 * config.grid_size, config.width / 4);
    image.finest = picture_input(kFinest, 4 * config.grid_size, config.width / 8);
    graph.inputs.insert(graph.inputs.end(), {image.fine, image.finest});
  }
  const Dim prompt_count = Dim::symbol("prompts");
  const Dim point_count = Dim::symbol("points");
  const Value points = Value::input("points", DType::kFloat32, {prompt_count, point_count, 2});
  const Value labels = Value::input("labels", DType::kInt64, {prompt_count, point_count});
  graph.inputs.insert(graph.inputs.end(), {points, labels});

  const MaskPredictions masks =
      mask_decoder(image, image_positions(model, config),
                   point_tokens(points, labels, model, config), model["mask_decoder"], config);
  graph.outputs = {{"logits", masks.logits}, {"scores", masks.scores}};
  return graph;
}

}  // namespace tapetum::sam
