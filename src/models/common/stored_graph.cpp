#include "models/common/stored_graph.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "graph/builder.h"
#include "graph/substitute.h"
#include "models/common/artifact.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

OnnxFile open_checked(const fs::path& path) {
  check_artifact_version(path);
  return OnnxFile(path);
}

/// The reader already computes in float32, so the casts at the edges would only lose precision.
Graph with_float32_ports(Graph graph) {
  std::unordered_map<Value, Value> widened;
  for (Value& input : graph.inputs) {
    if (input.dtype() != DType::kFloat16) continue;
    const Value wide = Value::input(input.node().operation.name, DType::kFloat32, input.shape());
    widened.emplace(std::exchange(input, wide), wide);
  }
  if (!widened.empty()) graph.outputs = substitute(graph, std::move(widened));
  for (auto& [name, value] : graph.outputs) {
    if (value.dtype() != DType::kFloat16) continue;
    const bool narrowed = value.is("Cast") && value.operand(0).dtype() == DType::kFloat32;
    value = narrowed ? Value(value.operand(0)) : op::cast(value, DType::kFloat32);
  }
  return graph;
}

}  // namespace

StoredGraph::StoredGraph(std::string name, const fs::path& path, Fetch fetch)
    : name_(std::move(name)), path_(path), fetch_(std::move(fetch)), file_(open_checked(path)) {}

WeightStorage StoredGraph::storage() const {
  const auto elements = [&](const char* type) {
    const auto found = summary().initialisers.find(type);
    return found == summary().initialisers.end() ? 0 : found->second.elements;
  };
  if (elements("int8") + elements("uint8") + elements("int4") + elements("uint4") > 0) {
    return WeightStorage::kQuantised;
  }
  return elements("float16") > elements("float32") ? WeightStorage::kFloat16
                                                   : WeightStorage::kFloat32;
}

std::vector<fs::path> StoredGraph::files() const {
  std::vector<fs::path> paths = {path_};
  for (const std::string& location : summary().external_files) {
    paths.push_back(fetch_ ? fetch_(location) : path_.parent_path() / location);
  }
  return paths;
}

Graph StoredGraph::graph(const Observer& observer) const {
  return with_float32_ports(file_.graph({.find_external = fetch_, .observer = observer}));
}

bool is_onnx_name(std::string_view name) { return to_lower(name).ends_with(".onnx"); }

WeightStorage storage_suggested_by(std::string_view name) {
  // The suffixes of transformers.js, Optimum and samexporter.
  constexpr std::array<std::string_view, 14> kQuantised = {
      "quant", "quantized", "int8", "uint8", "qint8", "quint8", "bnb4",
      "q8",    "q4",        "q2",   "q1",    "q4f16", "q2f16",  "q1f16"};
  std::string words = " " + to_lower(name) + " ";
  std::replace_if(
      words.begin(), words.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  const auto says = [&](std::string_view word) {
    return words.find(fmt::format(" {} ", word)) != std::string::npos;
  };
  if (std::any_of(kQuantised.begin(), kQuantised.end(), says)) return WeightStorage::kQuantised;
  return says("fp16") ? WeightStorage::kFloat16 : WeightStorage::kFloat32;
}

}  // namespace tapetum
