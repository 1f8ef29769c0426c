#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "support/tensors.h"

namespace tapetum::test {

inline Value weight(const Shape& shape, float scale = 0.5F) {
  return Value::constant(random_tensor(shape, scale));
}

/// Collects a test graph's inputs, with random data for each.
struct Sample {
  std::vector<Value> inputs;
  std::vector<Tensor> data;

  Value input(const Tensor& tensor, Dims declared) {
    data.push_back(tensor);
    return inputs.emplace_back(
        Value::input("x" + std::to_string(inputs.size()), tensor.dtype(), std::move(declared)));
  }

  Value input(const Tensor& tensor) { return input(tensor, to_dims(tensor.shape())); }
  Value random(const Shape& shape, float scale = 1) { return input(random_tensor(shape, scale)); }

  Graph graph(const std::vector<Value>& outputs) const {
    Graph made{inputs, {}};
    for (const Value& output : outputs)
      made.outputs.push_back({"y" + std::to_string(made.outputs.size()), output});
    return made;
  }
};

/// How often each operator occurs, leaving out inputs and constants.
using Census = std::map<std::string, int>;

inline Census census(const Graph& graph) {
  Census counts;
  for (const Value& value : graph.nodes()) {
    if (!value.is("Input") && !value.is("Constant"))
      ++counts[std::string(value.node().operation.op->name)];
  }
  return counts;
}

}  // namespace tapetum::test
