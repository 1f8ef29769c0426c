// Stands in for loaded/ where ONNX Runtime's header was not found.

#include "backends/onnxruntime/engine.h"

#include "base/error.h"

namespace tapetum::ort {

std::string probe(const Route& /*route*/) {
  return "this build leaves out ONNX Runtime; use the wheel, or build with scripts/build "
         "--onnxruntime";
}

Compiled compile(const Graph& /*graph*/, const Setup& setup,
                 std::span<const std::string> /*resident_outputs*/) {
  throw ModelError(probe(setup.route));
}

}  // namespace tapetum::ort
