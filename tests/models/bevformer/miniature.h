#pragma once

#include <filesystem>

#include "base/files.h"
#include "formats/safetensors.h"
#include "models/bevformer/network/graphs.h"

namespace tapetum::test {

/// Writes a BEVFormer that runs in a moment. Its boxes mean nothing, but depend on every input.
inline void write_miniature_bevformer(const std::filesystem::path& folder) {
  constexpr std::string_view kConfig = R"({"model_type": "bevformer", "camera_size": [160, 90],
    "scaled_size": [128, 72], "stem_width": 8, "depths": [1, 1, 2, 1], "hidden_size": 32,
    "num_heads": 2, "bev_size": 12, "rotation_center": 8, "num_queries": 10, "encoder_layers": 2,
    "decoder_layers": 2})";
  const auto config = bevformer::read_config(ModelConfig::parse(kConfig, "the miniature"));
  NamedTensors tensors;
  const Weights weights = Weights::generated(&tensors, bevformer::made_up_parameter);
  bevformer::image_graph(weights, config);
  bevformer::bev_graph(weights, config);
  std::filesystem::create_directories(folder);
  write_file_atomically(folder / "config.json", kConfig);
  write_safetensors(folder / "model.safetensors", tensors);
}

}  // namespace tapetum::test
