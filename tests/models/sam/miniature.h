#pragma once

#include <filesystem>
#include <string>

#include "base/files.h"
#include "formats/safetensors.h"
#include "models/sam/graphs.h"

/// SAMs small enough to load and run in a moment. Their masks mean nothing.
namespace tapetum::test {

/// Both generations take 64x64 pixels and give 16x16 logits.
inline constexpr int kMiniatureInputSize = 64;
inline constexpr int kMiniatureLogitsSize = 16;

inline std::string miniature_config(sam::Generation generation) {
  // Neither's windows divide its grid, so both pad.
  const std::string encoder = generation == sam::Generation::kSam ? R"(
    "model_type": "sam",
    "vision_config": {
      "image_size": 64, "hidden_size": 12, "mlp_dim": 20, "num_attention_heads": 2,
      "num_hidden_layers": 2, "window_size": 3, "global_attn_indexes": [1],
      "output_channels": 16, "num_pos_feats": 8},)"
                                                                  : R"(
    "model_type": "sam2",
    "vision_config": {
      "fpn_hidden_size": 16,
      "backbone_config": {
        "hidden_size": 4, "embed_dim_per_stage": [4, 8, 12, 16], "blocks_per_stage": [1, 1, 3, 1],
        "num_attention_heads_per_stage": [1, 2, 2, 4], "window_size_per_stage": [4, 2, 6, 3],
        "global_attention_blocks": [3], "mlp_ratio": 2}},)";
  return "{" + encoder + R"(
    "prompt_encoder_config": {"image_size": 64, "hidden_size": 16, "mask_input_channels": 8},
    "mask_decoder_config": {
      "hidden_size": 16, "mlp_dim": 24, "num_attention_heads": 2, "iou_head_hidden_dim": 8}})";
}

/// Every tensor that the model reads.
inline NamedTensors miniature_weights(sam::Generation generation) {
  const sam::Config config =
      sam::read_config(ModelConfig::parse(miniature_config(generation), "the miniature"));
  NamedTensors tensors;
  const Weights weights = Weights::generated(&tensors);
  sam::image_encoder_graph(weights, config);
  sam::mask_encoder_graph(weights, config);
  sam::prompt_decoder_graph(weights, config);
  return tensors;
}

/// Makes `folder` with a config.json and a model.safetensors, and returns it as a model's name.
inline std::string write_miniature_sam(const std::filesystem::path& folder,
                                       sam::Generation generation = sam::Generation::kSam2) {
  std::filesystem::create_directories(folder);
  write_file_atomically(folder / "config.json", miniature_config(generation));
  write_safetensors(folder / "model.safetensors", miniature_weights(generation));
  return folder.string();
}

}  // namespace tapetum::test
