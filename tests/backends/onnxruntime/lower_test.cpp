#include "backends/onnxruntime/lower.h"

#include "graph/evaluate.h"
#include "support/graphs.h"

namespace tapetum::ort {
namespace {

TEST(Lower, SamplesADeformedConvolutionWithTheSameNumbers) {
  for (const bool masked : {false, true}) {
    test::Sample sample;
    const Value x =
        sample.input(test::random_tensor({2, 4, 5, 7}), {Dim::symbol("batch"), 4, 5, 7});
    // Many of these offsets lead outside the image.
    const Value offsets = sample.random({2, 12, 2, 6}, 4);
    const Value mask = masked ? sample.random({2, 6, 2, 6}) : Value();
    const Graph graph = sample.graph(
        {make_node("DeformConv", {x, test::weight({6, 2, 3, 2}), offsets, test::weight({6}), mask},
                   {{"group", int64_t{2}},
                    {"strides", Ints{2, 1}},
                    {"pads", Ints{1, 0, 0, 1}},
                    {"dilations", Ints{1, 2}}})});
    const Graph lowered = lower(graph);
    EXPECT_FALSE(test::census(lowered).contains("DeformConv"));
    EXPECT_TRUE(
        test::close(evaluate(lowered, sample.data)[0], evaluate(graph, sample.data)[0], 1e-5));
  }
}

}  // namespace
}  // namespace tapetum::ort
