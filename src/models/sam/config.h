#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "models/common/config.h"
#include "models/common/layers.h"
#include "models/sam/processing.h"

namespace tapetum::sam {

/// The second generation's decoder also reads finer feature maps, and names its weights otherwise.
enum class Generation { kSam, kSam2 };

struct VitConfig {
  int64_t patch_size;
  int64_t width;
  int64_t mlp_width;
  int64_t heads;
  /// For each block; 0 means global attention.
  std::vector<int64_t> windows;
  bool absolute_positions;
  bool relative_positions;
  nn::Bias qkv_bias;
  nn::Activation activation;
  float epsilon;
};

struct HieraBlockConfig {
  int64_t width;
  int64_t mlp_width;
  int64_t heads;
  /// 0 means global attention.
  int64_t window;
  /// By how much the block shrinks the picture.
  int64_t pooling;
};

struct HieraConfig {
  nn::Kernel patch;
  int64_t patch_width;
  /// The sides of the position embedding's stretched part and of its tiled part.
  int64_t background_size;
  int64_t tile_size;
  std::vector<std::vector<HieraBlockConfig>> stages;
  nn::Activation activation;
  float epsilon;
  nn::Kernel pyramid_kernel;
  /// The stages whose features gain those of the next coarser one.
  std::vector<int64_t> top_down_levels;
};

struct PromptEncoderConfig {
  int64_t mask_channels;
  nn::Activation activation;
  float epsilon;
};

struct MaskDecoderConfig {
  int64_t layers;
  int64_t heads;
  int64_t mlp_width;
  nn::Activation activation;
  float epsilon;
  /// How many times narrower than the tokens attention between tokens and image is.
  int64_t cross_attention_narrowing;
  int64_t final_attention_narrowing;
  int64_t candidates;
  int64_t score_head_layers;
  int64_t score_head_width;
  std::optional<StabilityRule> stability;
};

struct Config {
  Generation generation;
  /// The sides of the encoder's input and of its embedding.
  int64_t input_size;
  int64_t grid_size;
  /// The channels of the embedding and of every token.
  int64_t width;
  std::variant<VitConfig, HieraConfig> image_encoder;
  PromptEncoderConfig prompt_encoder;
  MaskDecoderConfig mask_decoder;

  int64_t logits_size() const { return 4 * grid_size; }
};

/// Reads a config.json of transformers' SamModel, Sam2Model or Sam2VideoModel, with its defaults.
Config read_config(const ModelConfig& file);
/// All of that but the image encoder.
Config read_decoder_config(const ModelConfig& file, Generation generation, int64_t usual_size,
                           int64_t usual_patch);

/// `image_processor` is what ModelSource gives under that name.
Processing read_processing(const Config& config, const ModelConfig& image_processor);

// The parts that also apply to ONNX graphs. `section` is the file's mask_decoder_config.
int64_t read_candidates(const ModelConfig& section);
std::optional<StabilityRule> read_stability(const ModelConfig& section);
/// `colours` are the defaults.
Normalisation read_normalisation(const ModelConfig& processor, Normalisation colours);

}  // namespace tapetum::sam
