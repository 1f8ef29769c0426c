#pragma once

#include "base/files.h"
#include "formats/safetensors.h"
#include "models/sam/graphs.h"
#include "models/sam3/graphs.h"

/// A SAM3 small enough to load and run in a moment. Its masks mean nothing.
namespace tapetum::test {

/// It takes 56x56 pixels and six tokens, and has 12 queries.
inline constexpr std::string_view kMiniatureSam3Config = R"({
  "model_type": "sam3_video",
  "detector_config": {
    "vision_config": {
      "fpn_hidden_size": 16,
      "backbone_config": {
        "image_size": 56, "pretrain_image_size": 28, "window_size": 2, "hidden_size": 16,
        "intermediate_size": 24, "num_attention_heads": 2, "num_hidden_layers": 2,
        "global_attn_indexes": [1]}},
    "text_config": {
      "vocab_size": 518, "max_position_embeddings": 8, "hidden_size": 12, "intermediate_size": 20,
      "num_attention_heads": 2, "num_hidden_layers": 1},
    "geometry_encoder_config": {
      "hidden_size": 16, "intermediate_size": 20, "num_attention_heads": 2, "num_layers": 1},
    "detr_encoder_config": {
      "hidden_size": 16, "intermediate_size": 20, "num_attention_heads": 2, "num_layers": 1},
    "detr_decoder_config": {
      "hidden_size": 16, "intermediate_size": 20, "num_attention_heads": 2, "num_layers": 2,
      "num_queries": 12},
    "mask_decoder_config": {"num_attention_heads": 2}},
  "tracker_config": {
    "prompt_encoder_config": {"hidden_size": 16, "mask_input_channels": 8},
    "mask_decoder_config": {
      "hidden_size": 16, "mlp_dim": 24, "num_attention_heads": 2, "iou_head_hidden_dim": 8}}})";

/// They make the ids 512 to 515, so "car" is 513 and "cat" 514.
inline constexpr std::string_view kMiniatureMerges =
    "#version: 0.2\nc a\nca r</w>\nca t</w>\na a\n";

inline NamedTensors miniature_sam3_weights(bool with_tracker = true) {
  const ModelConfig file = ModelConfig::parse(kMiniatureSam3Config, "the miniature");
  const sam3::Config config = sam3::read_config(file);
  NamedTensors tensors;
  const Weights weights = Weights::generated(&tensors);
  for (const auto graph :
       {sam3::image_encoder_graph, sam3::text_encoder_graph, sam3::geometry_encoder_graph,
        sam3::detector_graph, sam3::mask_neck_graph, sam3::mask_decoder_graph}) {
    graph(weights["detector_model"], config);
  }
  // So that phrases are present, and some instances pass the usual threshold.
  tensors["detector_model.detr_decoder.presence_head.layer3.bias"] = Tensor::vector<float>({5});
  if (!with_tracker) return tensors;
  const sam::Config tracker = sam3::read_tracker_config(file, config);
  sam3::tracker_neck_graph(weights["tracker_neck"], weights["tracker_model"], config, tracker);
  sam::mask_encoder_graph(weights["tracker_model"], tracker);
  sam::prompt_decoder_graph(weights["tracker_model"], tracker);
  return tensors;
}

/// Makes `folder`, and returns it as a model's name.
inline std::string write_miniature_sam3(const std::filesystem::path& folder,
                                        bool with_tracker = true) {
  std::filesystem::create_directories(folder);
  write_file_atomically(folder / "config.json", kMiniatureSam3Config);
  write_file_atomically(folder / "merges.txt", kMiniatureMerges);
  write_safetensors(folder / "model.safetensors", miniature_sam3_weights(with_tracker));
  return folder.string();
}

}  // namespace tapetum::test
