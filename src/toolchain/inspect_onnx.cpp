#include "toolchain/inspect_onnx.h"

#include <nlohmann/json.hpp>

#include "formats/onnx/reader.h"

namespace tapetum {
namespace {

/// A size is a number, a symbol's name, or null if it has neither.
Json describe_shape(const OnnxPort& port) {
  if (!port.info || !port.has_shape) return {};
  Json shape = Json::array();
  for (const Dim& size : port.info.shape) {
    if (size.is_number()) {
      shape.push_back(size.number());
    } else {
      shape.push_back(size.is_named() ? Json(size.text()) : Json());
    }
  }
  return shape;
}

Json describe_ports(const std::vector<OnnxPort>& ports) {
  Json list = Json::array();
  for (const OnnxPort& port : ports) {
    list.push_back({{"name", port.name},
                    {"dtype", port.info ? Json(name_of(port.info.dtype)) : Json()},
                    {"shape", describe_shape(port)}});
  }
  return list;
}

}  // namespace

Json inspect_onnx(const std::filesystem::path& path) {
  const OnnxFile file(path);
  const OnnxSummary& summary = file.summary();
  Json opsets = Json::object();
  for (const auto& [domain, version] : summary.opsets) {
    opsets[domain.empty() ? "ai.onnx" : domain] = version;
  }
  Json parameters_by_type = Json::object();
  uint64_t parameters = 0;
  uint64_t bytes = 0;
  for (const auto& [type, weights] : summary.initialisers) {
    parameters_by_type[type] = weights.elements;
    parameters += weights.elements;
    bytes += weights.bytes;
  }
  Json operators = Json::array();
  for (const auto& [op, count] : summary.operator_counts) {
    operators.push_back({{"name", op}, {"count", count}});
  }
  return {{"kind", "graph"},
          {"source", path.native()},
          {"format", "onnx"},
          {"producer", summary.producer},
          {"ir_version", summary.ir_version},
          {"opsets", opsets},
          {"num_nodes", summary.nodes.size()},
          {"parameters", parameters},
          {"parameters_by_dtype", parameters_by_type},
          {"data_bytes", bytes},
          {"external_files", summary.external_files},
          {"unsupported_operators", summary.unsupported_operators},
          {"inputs", describe_ports(summary.inputs)},
          {"outputs", describe_ports(summary.outputs)},
          {"operators", operators}};
}

}  // namespace tapetum
