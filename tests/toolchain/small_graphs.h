#pragma once

#include "formats/onnx/files.h"
#include "support/sandbox.h"

namespace tapetum::test {

/// x [batch, width] times 3, through `middle`, and then Tanh. The last node and value are "y".
inline std::string write_chain(const TempFolder& folder, const std::string& name,
                               const std::string& middle, const Dim& batch = Dim::symbol("batch"),
                               const Dim& width = 64) {
  using namespace proto;
  return folder.write(name, model(input("x", {DType::kFloat32, {batch, width}}) +
                                  initialiser("three", Tensor::scalar(3.0F)) +
                                  node("Mul", {"x", "three"}, {"/net/scale/Mul"}) +
                                  node(middle, {"/net/scale/Mul"}, {"/net/layers.0/act"}) +
                                  node("Tanh", {"/net/layers.0/act"}, {"y"}) + output("y")));
}

}  // namespace tapetum::test
