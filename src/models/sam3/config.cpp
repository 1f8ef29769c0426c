#include "models/sam3/config.h"

namespace tapetum::sam3 {
namespace {

// Far above any published model, and low enough that no product of sizes overflows.
constexpr ModelConfig::Range kWidths = {1, 65536};
constexpr ModelConfig::Range kSides = {1, 8192};
constexpr ModelConfig::Range kCounts = {1, 256};

Stack read_stack(const ModelConfig& section, std::string_view layers, const Stack& usual,
                 std::string_view activation) {
  const Stack stack{section.integer(layers, usual.layers, kCounts),
                    section.integer("hidden_size", usual.width, kWidths),
                    section.integer("num_attention_heads", usual.heads, kCounts),
                    section.integer("intermediate_size", usual.mlp_width, kWidths),
                    nn::read_activation(section, "hidden_act", activation)};
  section.require(stack.width % stack.heads == 0, "num_attention_heads", "divide hidden_size");
  return stack;
}

Stack read_detector_stack(const ModelConfig& section, int64_t layers, int64_t width) {
  const Stack stack = read_stack(section, "num_layers", {layers, 256, 8, 2048}, "relu");
  section.require(stack.width == width, "hidden_size", "equal fpn_hidden_size");
  return stack;
}

void read_vit(const ModelConfig& section, Config& config) {
  VitConfig& vit = config.vit;
  vit.stack = read_stack(section, "num_hidden_layers", {32, 1024, 16, 4736}, "gelu");
  section.require(vit.stack.width % (4 * vit.stack.heads) == 0, "num_attention_heads",
                  "leave heads whose width is a multiple of 4");
  vit.patch_size = section.side("patch_size", 14, kCounts);
  vit.window = section.integer("window_size", 24, kCounts);
  vit.tile =
      section.side("pretrain_image_size", 336, {vit.patch_size, kSides.most}) / vit.patch_size;
  vit.global_layers = section.integers("global_attn_indexes", {7, 15, 23, 31}, {0, kCounts.most});
  constexpr ModelConfig::Range kBases = {1, 1'000'000'000};
  vit.rope_base = section.section("rope_parameters")
                      .number("rope_theta", section.number("rope_theta", 10000, kBases), kBases);

  config.input_size = section.side("image_size", 1008, kSides);
  const int64_t step = vit.patch_size * vit.window;
  section.require(config.input_size % step == 0, "image_size",
                  fmt::format("be a supported size: {}, {}, {} or another multiple of {}", step,
                              2 * step, 3 * step, step));
  config.grid_size = config.input_size / vit.patch_size;
}

}  // namespace

Config read_config(const ModelConfig& file) {
  const bool with_tracker = file.text("model_type", "") == "sam3_video";
  const ModelConfig detector = with_tracker ? file.section("detector_config") : file;
  const ModelConfig vision = detector.section("vision_config");
  Config config{};
  read_vit(vision.section("backbone_config"), config);
  config.width = vision.integer("fpn_hidden_size", 256, kWidths);
  vision.require(config.width % 8 == 0, "fpn_hidden_size", "be a multiple of 8");
  const std::vector<double> scales = {4, 2, 1, 0.5};
  vision.require(vision.numbers("scale_factors", scales, {0, 64}) == scales, "scale_factors",
                 "be [4, 2, 1, 0.5]");

  const ModelConfig text = detector.section("text_config");
  config.text = {read_stack(text, "num_hidden_layers", {24, 1024, 16, 4096}, "gelu"),
                 text.integer("vocab_size", 49408, {514, 1 << 20}),
                 text.integer("max_position_embeddings", 32, {3, 1024})};

  const ModelConfig geometry = detector.section("geometry_encoder_config");
  config.geometry = read_detector_stack(geometry, 3, config.width);
  config.roi_size = geometry.integer("roi_size", 7, {1, 32});
  config.fusion = read_detector_stack(detector.section("detr_encoder_config"), 6, config.width);
  const ModelConfig decoder = detector.section("detr_decoder_config");
  config.decoder = read_detector_stack(decoder, 6, config.width);
  config.queries = decoder.integer("num_queries", 200, kSides);
  const ModelConfig masks = detector.section("mask_decoder_config");
  config.mask_heads = masks.integer("num_attention_heads", 8, kCounts);
  masks.require(config.width % config.mask_heads == 0, "num_attention_heads", "divide hidden_size");
  return config;
}

sam::Config read_tracker_config(const ModelConfig& file, const Config& detector) {
  const ModelConfig section = file.section("tracker_config");
  sam::Config config = sam::read_decoder_config(section, sam::Generation::kSam2,
                                                detector.input_size, detector.vit.patch_size);
  section.require(config.input_size == detector.input_size &&
                      config.grid_size == detector.grid_size && config.width == detector.width,
                  "prompt_encoder_config", "have the detector's image, patch and hidden sizes");
  return config;
}

}  // namespace tapetum::sam3
