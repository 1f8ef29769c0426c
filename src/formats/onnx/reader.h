#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/observer.h"
#include "graph/graph.h"

namespace tapetum {

namespace onnx {
struct Model;
}

/// An input or output, as the file declares it.
struct OnnxPort {
  std::string name;
  /// Sizes without a number are symbols. Tests false if the type is missing or not one of ours.
  TensorInfo info;
  /// False if the file declares no shape at all.
  bool has_shape = true;
};

struct OnnxNode {
  /// As in "Conv", or "com.microsoft.Gelu" outside the standard domain.
  std::string op;
  std::string name;
};

struct OnnxWeights {
  int64_t tensors = 0;
  int64_t elements = 0;
  int64_t bytes = 0;
};

/// What a file says of itself. Nodes and weights include those of branches and called functions.
struct OnnxSummary {
  int64_t ir_version = 0;
  std::string producer;
  /// By domain; the standard one is "".
  std::map<std::string, int64_t> opsets;
  /// Without those that only name an initialiser.
  std::vector<OnnxPort> inputs;
  std::vector<OnnxPort> outputs;
  std::vector<OnnxNode> nodes;
  std::map<std::string, int64_t> operator_counts;
  /// Initialisers, by NumPy's name for their type, such as "float16".
  std::map<std::string, OnnxWeights> initialisers;
  /// Files that hold weights, relative to the model's folder and inside it. Sorted.
  std::vector<std::string> external_files;
  /// Operators that we cannot run. Sorted.
  std::vector<std::string> unsupported_operators;
};

struct OnnxImportOptions {
  /// Gives the path of one of OnnxSummary::external_files, fetching it if need be. Without it they
  /// are looked for beside the model's path as given, even where that is a symbolic link.
  std::function<std::filesystem::path(const std::string& location)> find_external;
  /// Is warned of repairs.
  Observer observer;
};

/// A mapped ONNX file. Opening one reads its structure but no weights. Cheap to copy.
class OnnxFile {
 public:
  /// Throws ModelError, naming the file, unless it is well-formed ONNX.
  explicit OnnxFile(const std::filesystem::path& path);

  const OnnxSummary& summary() const { return *summary_; }

  /// The graph, in the newest opset's terms. Float16 is promoted to float32 everywhere but at the
  /// inputs and outputs. Throws ModelError, naming the file, if the graph is unsound or uses
  /// operators that we lack, all of which are listed.
  Graph graph(const OnnxImportOptions& options = {}) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<const onnx::Model> model_;
  std::shared_ptr<const OnnxSummary> summary_;
};

/// The operators that a file may use, sorted.
std::vector<std::string> onnx_operators();

}  // namespace tapetum
