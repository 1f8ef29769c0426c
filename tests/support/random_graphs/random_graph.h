#pragma once

#include "graph/expand.h"
#include "support/random_graphs/attention.h"

namespace tapetum::test {

struct RandomGraph {
  Graph graph;
  std::vector<Tensor> inputs;
  /// What the references give.
  std::vector<Tensor> outputs;
};

/// Larger numbers would round by more than the tests allow.
inline bool is_moderate(const Tensor& tensor) {
  return std::ranges::all_of(tensor.values<float>(), [](float x) { return std::abs(x) < 20; });
}

inline Value random_start(Growth& g) {
  Shape shape(g.pick({1, 2, 3, 3, 4, 4, 4, 4}));
  for (int64_t& size : shape) size = g.between(1, shape.size() < 4 ? 14 : 8);
  if (shape.size() > 2) shape[0] = g.between(1, 3);
  // Enough rows for several blocks and threads.
  if (shape.size() == 2 && g.one_in(2)) shape[0] = g.between(60, 300);
  if (g.one_in(2)) shape.back() = g.width();
  Dims declared = to_dims(shape);
  if (g.one_in(3)) declared[0] = Dim::symbol("batch");
  if (g.one_in(6)) declared[g.between(0, std::ssize(shape) - 1)] = Dim::symbol("length");
  return g.input(g.floats(shape), declared);
}

/// A few of the patterns that rewrites and kernels look for, or near misses of them, in a chain.
inline RandomGraph random_graph(uint32_t seed) {
  using namespace motifs;
  static const std::vector<Motif> choices = {activation,
                                             binary,
                                             binary,
                                             residual,
                                             motifs::linear,
                                             motifs::linear,
                                             perceptron,
                                             motifs::product,
                                             layer_norm,
                                             batch_norm,
                                             gelu,
                                             softmax,
                                             mean,
                                             top_values,
                                             transpose,
                                             transpose,
                                             transpose,
                                             reshape,
                                             reshape,
                                             reshape,
                                             slice,
                                             split,
                                             concat,
                                             pad,
                                             repeat,
                                             repeat,
                                             gather,
                                             index_elements,
                                             parts_of_linear,
                                             convolution,
                                             convolution,
                                             wide_convolution,
                                             transposed_convolution,
                                             pool,
                                             resize,
                                             group_norm,
                                             spelled_attention,
                                             spelled_attention,
                                             fused_attention,
                                             in_windows,
                                             in_windows,
                                             in_windows,
                                             in_windows};
  Growth g(seed);
  Value x = random_start(g);
  std::vector<Value> outputs;
  for (int64_t wanted = g.between(1, 6), tries = 0; wanted > 0 && tries < 40; ++tries) {
    const Sample before = g.sample;
    g.shared.push_back(x);
    const size_t known = g.shared.size();
    try {
      const Value y = g.pick(choices)(g, x);
      Growth::require(y.rank() >= 1 && y.rank() <= 6 && is_moderate(g.numbers(y)));
      for (size_t i = known; i < g.shared.size(); ++i) {
        if (is_moderate(g.numbers(g.shared[i]))) outputs.push_back(g.shared[i]);
      }
      x = y;
      --wanted;
    } catch (const Error&) {
      g.sample = before;
      g.shared.resize(known);
    }
  }
  if (g.one_in(3)) outputs.push_back(g.pick(g.shared));
  outputs.push_back(x);

  RandomGraph made = {g.sample.graph(outputs), g.sample.data};
  for (const Value& output : outputs) made.outputs.push_back(g.numbers(output));
  if (g.one_in(3) && !g.has_empty_value()) made.graph = expand_fused(made.graph);
  return made;
}

/// Passes if `actual` is what the references gave, but for rounding. A wrong rewrite misses by far
/// more, and a chain of several layers rounds by a tenth of this.
inline testing::AssertionResult agree(const std::vector<Tensor>& actual, const RandomGraph& made) {
  for (size_t i = 0; i < made.outputs.size(); ++i) {
    auto result = close(actual.at(i), made.outputs[i], 5e-4);
    if (!result) return result << " in output " << i << " of\n" << to_string(made.graph);
  }
  return testing::AssertionSuccess();
}

}  // namespace tapetum::test
