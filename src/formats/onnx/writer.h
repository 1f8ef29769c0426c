#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "graph/graph.h"

namespace tapetum {

struct OnnxWriteOptions {
  /// Stores float32 weights as float16, but for those that would overflow and for the small
  /// constants that set up operators. Inputs, outputs and arithmetic stay float32.
  bool float16_weights = false;
  /// Weights of this many bytes in all go to a file of their own: the model's name plus ".data".
  uint64_t sidecar_threshold = uint64_t{100} << 20;
};

/// Writes standard ONNX, with our own operators expanded. Each file appears whole or not at all.
/// Returns the files written, the model first. Throws Error if one cannot be written.
std::vector<std::filesystem::path> write_onnx(const Graph& graph, const std::filesystem::path& path,
                                              const OnnxWriteOptions& options = {});

}  // namespace tapetum
