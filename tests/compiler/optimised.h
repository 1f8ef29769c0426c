#pragma once

#include "compiler/optimise.h"
#include "graph/evaluate.h"
#include "support/graphs.h"

namespace tapetum::test {

inline const Ints kToChannelsFirst = {0, 3, 1, 2};
inline const Ints kToChannelsLast = {0, 2, 3, 1};

class Rewrites : public testing::Test, protected Sample {
 protected:
  /// What is left of the graph, once its numbers are found unchanged.
  Census optimised(const std::vector<Value>& outputs) {
    const Graph before = graph(outputs);
    const Graph after = optimise(before);
    const auto expected = evaluate(before, data);
    const auto actual = evaluate(after, data);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(close(actual[i], expected[i], 1e-5)) << to_string(after);
    }
    return census(after);
  }

  /// The same, less the operators that cost nothing at run time.
  Census work(const std::vector<Value>& outputs) {
    Census counts = optimised(outputs);
    for (const char* free :
         {"Reshape", "Squeeze", "Unsqueeze", "tapetum.Reshape", "tapetum.Sizes"}) {
      counts.erase(free);
    }
    return counts;
  }

  /// Random data, whose first axes are declared as the symbols `names`.
  Value symbolic(const Shape& shape, const std::vector<std::string>& names) {
    Dims declared = to_dims(shape);
    for (size_t axis = 0; axis < names.size(); ++axis) {
      if (!names[axis].empty()) declared[axis] = Dim::symbol(names[axis]);
    }
    return input(random_tensor(shape), declared);
  }

  static Value linear(const Value& x, int64_t out) {
    return op::linear(x, weight({out, x.dim(-1).number()}), weight({out}));
  }

  static Value size(const Value& x, int64_t axis) { return op::shape_of(x, axis, axis + 1); }

  /// A reshape to a computed shape, as exporters write it.
  static Value view(const Value& x, const std::vector<Value>& sizes) {
    return make_node("Reshape", {x, op::concat(sizes, 0)});
  }

  static Value pick(const Value& x, int64_t axis, int64_t index) {
    return op::gather(x, Value::constant(Tensor::scalar(index)), axis);
  }
};

}  // namespace tapetum::test
