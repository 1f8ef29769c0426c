#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace tapetum::onnx {

/// The opset whose meanings our operators have.
inline constexpr int64_t kNewestOpset = 29;

/// A node as its own opset spells it.
struct Call {
  std::string op;
  std::string name;
  std::vector<Value> inputs;
  Attributes attributes;
  int output_count;
};

/// Builds what `call` means in `opset` from the newest operators, and returns its outputs.
std::vector<Value> build_upgraded(Call call, int64_t opset);

/// The operator that now does the work of `op`: itself, unless ONNX has retired it.
std::string_view successor_of(std::string_view op);
std::vector<std::string> retired_operators();

}  // namespace tapetum::onnx
