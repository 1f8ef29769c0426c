#pragma once

#include <vector>

#include "models/sam/config.h"

namespace tapetum::sam3 {

/// Transformer layers of one kind.
struct Stack {
  int64_t layers;
  int64_t width;
  int64_t heads;
  int64_t mlp_width;
  nn::Activation activation;
};

struct VitConfig {
  Stack stack;
  int64_t patch_size;
  /// In patches, as is the side of the position embedding, which is tiled.
  int64_t window;
  int64_t tile;
  std::vector<int64_t> global_layers;
  double rope_base;
};

struct TextConfig {
  Stack stack;
  int64_t vocabulary;
  /// The most tokens, with the two that start and end the text.
  int64_t context;
};

struct Config {
  /// The sides of the encoder's input and of its output.
  int64_t input_size;
  int64_t grid_size;
  /// The channels of everything after the two encoders.
  int64_t width;
  VitConfig vit;
  TextConfig text;
  Stack geometry;
  Stack fusion;
  Stack decoder;
  int64_t roi_size;
  int64_t queries;
  int64_t mask_heads;

  int64_t logits_size() const { return 4 * grid_size; }
};

/// Reads a config.json of transformers' Sam3Model or Sam3VideoModel, with its defaults.
Config read_config(const ModelConfig& file);
/// The same file's description of the head for clicks and boxes.
sam::Config read_tracker_config(const ModelConfig& file, const Config& detector);

}  // namespace tapetum::sam3
