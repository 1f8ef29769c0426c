#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/backend.h"

/// All that needs ONNX Runtime itself.
namespace tapetum::ort {

using Settings = std::map<std::string, std::string>;

/// How to set a provider up. Sessions with equal setups can read each other's device memory.
struct Setup {
  Route route;
  Precision precision = Precision::kFp32;
  int threads = 1;
  /// The user's, which override ours.
  Settings settings;

  bool operator==(const Setup&) const = default;
};

/// Why the provider does not work here; empty if it does.
std::string probe(const Route& route);

struct Compiled {
  std::unique_ptr<Program> program;
  /// The nodes that the provider declined, which ONNX Runtime's own CPU code runs.
  std::vector<std::string> declined;
};

/// Throws ModelError if ONNX Runtime refuses the graph, or the provider all of its products.
Compiled compile(const Graph& graph, const Setup& setup,
                 std::span<const std::string> resident_outputs);

}  // namespace tapetum::ort
