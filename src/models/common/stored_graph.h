#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "formats/onnx/reader.h"

namespace tapetum {

enum class WeightStorage { kFloat32, kFloat16, kQuantised };

/// One of a model's ONNX files. Only its structure has been read, and its external data may not
/// have been fetched yet.
class StoredGraph {
 public:
  /// Gives the path of a file beside the graph.
  using Fetch = std::function<std::filesystem::path(const std::string& location)>;

  /// `name` is for messages. Throws ModelError if the file is malformed, or is part of an artifact
  /// that is too new.
  StoredGraph(std::string name, const std::filesystem::path& path, Fetch fetch = {});

  const std::string& name() const { return name_; }
  const OnnxSummary& summary() const { return file_.summary(); }
  WeightStorage storage() const;

  /// Fetches the external data, and gives every path, the graph's own first.
  std::vector<std::filesystem::path> files() const;
  /// With float32 in place of any float16 at its inputs and outputs.
  Graph graph(const Observer& observer) const;

 private:
  std::string name_;
  std::filesystem::path path_;
  Fetch fetch_;
  OnnxFile file_;
};

bool is_onnx_name(std::string_view name);

/// What a file's name says of its weights. It can be wrong, so it only decides what to read first.
WeightStorage storage_suggested_by(std::string_view name);

}  // namespace tapetum
