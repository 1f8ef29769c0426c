#include "models/sam/config.h"

#include <algorithm>

namespace tapetum::sam {
namespace {

using Range = ModelConfig::Range;

// Far above any published model, and low enough that no product of sizes overflows.
constexpr Range kWidths = {1, 65536};
constexpr Range kSides = {1, 8192};
constexpr Range kCounts = {1, 256};
constexpr Range kIndices = {0, 1024};
constexpr Range kFraction = {0, 1};

bool has(const std::vector<int64_t>& list, int64_t item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

float read_epsilon(const ModelConfig& section) {
  return static_cast<float>(section.number("layer_norm_eps", 1e-6, kFraction));
}

int64_t read_mlp_width(const ModelConfig& section, int64_t width) {
  return static_cast<int64_t>(static_cast<double>(width) * section.number("mlp_ratio", 4, {0, 64}));
}

/// Checks a key that repeats what another part of the file has settled.
void expect_agreement(const ModelConfig& section, std::string_view key, int64_t fallback,
                      int64_t settled) {
  section.require(section.side(key, fallback, kWidths) == settled, key,
                  fmt::format("be {} to suit the rest of the model", settled));
}

VitConfig read_vit(const ModelConfig& vision, const Config& model) {
  expect_agreement(vision, "image_size", 1024, model.input_size);
  expect_agreement(vision, "output_channels", 256, model.width);
  VitConfig vit{};
  vit.patch_size = vision.side("patch_size", 16, kSides);
  vision.require(model.input_size / vit.patch_size == model.grid_size, "patch_size",
                 "equal the prompt encoder's");
  vit.width = vision.integer("hidden_size", 768, kWidths);
  vit.mlp_width = vision.integer("mlp_dim", read_mlp_width(vision, vit.width), kWidths);
  vit.heads = vision.integer("num_attention_heads", 12, kCounts);
  vision.require(vit.width % vit.heads == 0, "num_attention_heads", "divide hidden_size");

  const int64_t window = vision.integer("window_size", 14, kIndices);
  const auto global = vision.integers("global_attn_indexes", {2, 5, 8, 11}, kIndices);
  const int64_t blocks = vision.integer("num_hidden_layers", 12, kCounts);
  for (int64_t i = 0; i < blocks; ++i) vit.windows.push_back(has(global, i) ? 0 : window);

  vit.absolute_positions = vision.flag("use_abs_pos", true);
  vit.relative_positions = vision.flag("use_rel_pos", true);
  vit.qkv_bias = vision.flag("qkv_bias", true) ? nn::Bias::kWith : nn::Bias::kWithout;
  vit.activation = nn::read_activation(vision, "hidden_act", "gelu");
  vit.epsilon = read_epsilon(vision);
  return vit;
}

void read_hiera_stages(const ModelConfig& backbone, HieraConfig& hiera) {
  const auto depths = backbone.integers("blocks_per_stage", {1, 2, 7, 2}, kCounts);
  backbone.require(depths.size() >= 3 && depths.size() <= 8, "blocks_per_stage",
                   "list 3 to 8 stages");
  const auto per_stage = [&](std::string_view key, std::vector<int64_t> fallback, Range range) {
    auto list = backbone.integers(key, std::move(fallback), range);
    backbone.require(list.size() == depths.size(), key, "have one number for each stage");
    return list;
  };
  const auto widths = per_stage("embed_dim_per_stage", {96, 192, 384, 768}, kWidths);
  const auto heads = per_stage("num_attention_heads_per_stage", {1, 2, 4, 8}, kCounts);
  const auto windows = per_stage("window_size_per_stage", {8, 4, 14, 7}, kCounts);
  const auto global = backbone.integers("global_attention_blocks", {5, 7, 9}, kIndices);
  const int64_t pooled_stages = backbone.integer("num_query_pool_stages", 3, kIndices);
  const int64_t stride = backbone.side("query_stride", 2, kCounts);
  expect_agreement(backbone, "hidden_size", 96, widths[0]);
  hiera.patch_width = widths[0];
  hiera.tile_size = windows[0];

  int64_t index = 0;
  for (size_t stage = 0; stage < depths.size(); ++stage) {
    backbone.require(widths[stage] % heads[stage] == 0, "num_attention_heads_per_stage",
                     "divide embed_dim_per_stage");
    auto& blocks = hiera.stages.emplace_back();
    for (int64_t block = 0; block < depths[stage]; ++block, ++index) {
      // A stage's first block still works in the windows of the stage before.
      const bool enters = stage > 0 && block == 0;
      const int64_t window = has(global, index) ? 0 : windows[enters ? stage - 1 : stage];
      const int64_t pooling = enters && stage <= pooled_stages ? stride : 1;
      backbone.require(window % pooling == 0, "query_stride", "divide the windows that it pools");
      blocks.push_back(
          {widths[stage], read_mlp_width(backbone, widths[stage]), heads[stage], window, pooling});
    }
  }
}

HieraConfig read_hiera(const ModelConfig& vision, const Config& model) {
  expect_agreement(vision, "fpn_hidden_size", 256, model.width);
  expect_agreement(vision, "num_feature_levels", 3, 3);
  const ModelConfig backbone = vision.section("backbone_config");
  backbone.require(backbone.text("model_type", "sam2_hiera_det_model") == "sam2_hiera_det_model",
                   "model_type", "be sam2_hiera_det_model");
  HieraConfig hiera{};
  hiera.patch = {backbone.side("patch_kernel_size", 7, kCounts),
                 backbone.side("patch_stride", 4, kCounts),
                 backbone.side("patch_padding", 3, kIndices)};
  hiera.background_size = backbone.side("window_positional_embedding_background_size", 7, kSides);
  read_hiera_stages(backbone, hiera);
  backbone.require(model.logits_size() % hiera.tile_size == 0, "window_size_per_stage",
                   fmt::format("start with a divisor of {}", model.logits_size()));
  hiera.activation = nn::read_activation(backbone, "hidden_act", "gelu");
  hiera.epsilon = read_epsilon(backbone);
  hiera.pyramid_kernel = {vision.side("fpn_kernel_size", 1, kCounts),
                          vision.side("fpn_stride", 1, kCounts),
                          vision.side("fpn_padding", 0, kIndices)};
  hiera.top_down_levels = vision.integers("fpn_top_down_levels", {2, 3}, kIndices);
  return hiera;
}

PromptEncoderConfig read_prompt_encoder(const ModelConfig& section) {
  expect_agreement(section, "num_point_embeddings", 4, 4);
  return {section.integer("mask_input_channels", 16, {4, kWidths.most}),
          nn::read_activation(section, "hidden_act", "gelu"), read_epsilon(section)};
}

MaskDecoderConfig read_mask_decoder(const ModelConfig& section, const Config& model) {
  expect_agreement(section, "hidden_size", 256, model.width);
  MaskDecoderConfig decoder{};
  decoder.layers = section.integer("num_hidden_layers", 2, kCounts);
  decoder.heads = section.integer("num_attention_heads", 8, kCounts);
  decoder.mlp_width = section.integer("mlp_dim", 2048, kWidths);
  decoder.final_attention_narrowing = section.integer("attention_downsample_rate", 2, kCounts);
  decoder.candidates = read_candidates(section);
  decoder.score_head_layers = section.integer("iou_head_depth", 3, kCounts);
  decoder.score_head_width = section.integer("iou_head_hidden_dim", 256, kWidths);
  // Each generation has keys that transformers writes but does not obey; nor may we.
  if (model.generation == Generation::kSam) {
    decoder.activation = nn::read_activation(section, "hidden_act", "relu");
    decoder.epsilon = read_epsilon(section);
    decoder.cross_attention_narrowing = 2;
  } else {
    decoder.activation = op::relu;
    decoder.epsilon = nn::kDefaultEpsilon;
    decoder.cross_attention_narrowing = decoder.final_attention_narrowing;
    decoder.stability = read_stability(section);
  }
  for (const int64_t narrowing :
       {decoder.cross_attention_narrowing, decoder.final_attention_narrowing}) {
    section.require(model.width % (narrowing * decoder.heads) == 0, "num_attention_heads",
                    fmt::format("divide hidden_size / {}", narrowing));
  }
  return decoder;
}

std::array<float, 3> read_colours(const ModelConfig& processor, std::string_view key,
                                  const std::array<float, 3>& fallback) {
  const auto list = processor.numbers(key, {fallback.begin(), fallback.end()}, {0, 255});
  processor.require(list.size() == 3, key, "have one number for each of red, green and blue");
  return {static_cast<float>(list[0]), static_cast<float>(list[1]), static_cast<float>(list[2])};
}

}  // namespace

std::optional<StabilityRule> read_stability(const ModelConfig& section) {
  if (!section.flag("dynamic_multimask_via_stability", true)) return std::nullopt;
  return StabilityRule{
      static_cast<float>(section.number("dynamic_multimask_stability_delta", 0.05, {0, 1000})),
      static_cast<float>(section.number("dynamic_multimask_stability_thresh", 0.98, kFraction))};
}

int64_t read_candidates(const ModelConfig& section) {
  return section.integer("num_multimask_outputs", 3, {1, 16});
}

Normalisation read_normalisation(const ModelConfig& processor, Normalisation colours) {
  if (processor.flag("do_normalize", true)) {
    colours.mean = read_colours(processor, "image_mean", colours.mean);
    colours.deviation = read_colours(processor, "image_std", colours.deviation);
  } else {
    colours = {{0, 0, 0}, {1, 1, 1}};
  }
  // Normalisation always divides by 255 first, so any other factor moves into its constants.
  const double factor = processor.flag("do_rescale", true)
                            ? processor.number("rescale_factor", 1.0 / 255, kFraction)
                            : 1;
  processor.require(factor > 0, "rescale_factor", "be above 0");
  for (int channel = 0; channel < 3; ++channel) {
    processor.require(colours.deviation[channel] > 0, "image_std", "be above 0");
    colours.mean[channel] /= static_cast<float>(255 * factor);
    colours.deviation[channel] /= static_cast<float>(255 * factor);
  }
  return colours;
}

Config read_decoder_config(const ModelConfig& file, Generation generation, int64_t usual_size,
                           int64_t usual_patch) {
  const ModelConfig prompt = file.section("prompt_encoder_config");
  Config config{};
  config.generation = generation;
  config.input_size = prompt.side("image_size", usual_size, kSides);
  config.grid_size = config.input_size / prompt.side("patch_size", usual_patch, kSides);
  prompt.require(config.grid_size > 0, "patch_size", "not exceed image_size");
  config.width = prompt.integer("hidden_size", 256, kWidths);
  prompt.require(config.width % 8 == 0, "hidden_size", "be a multiple of 8");
  config.prompt_encoder = read_prompt_encoder(prompt);
  config.mask_decoder = read_mask_decoder(file.section("mask_decoder_config"), config);
  return config;
}

Config read_config(const ModelConfig& file) {
  const bool first = file.text("model_type", "") == "sam";
  Config config = read_decoder_config(file, first ? Generation::kSam : Generation::kSam2, 1024, 16);
  if (first) {
    config.image_encoder = read_vit(file.section("vision_config"), config);
  } else {
    config.image_encoder = read_hiera(file.section("vision_config"), config);
  }
  return config;
}

Processing read_processing(const Config& config, const ModelConfig& image_processor) {
  return {.input_size = static_cast<int>(config.input_size),
          .logits_size = static_cast<int>(config.logits_size()),
          .fit = config.generation == Generation::kSam ? Fit::kPad : Fit::kStretch,
          .normalisation = read_normalisation(image_processor, {}),
          .candidates = static_cast<int>(config.mask_decoder.candidates),
          .stability = config.mask_decoder.stability};
}

}  // namespace tapetum::sam
