#include "backends/onnxruntime/lower.h"

#include "graph/evaluate.h"
#include "graph/operators/sparse.h"
#include "support/errors.h"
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

TEST(Lower, SpellsOutAutowaresPlugins) {
  test::Sample sample;
  const Value x = sample.input(test::random_tensor({7, 3}), {Dim::symbol("rows"), 3});
  // The first and last rows are in no segment, and the second segment is empty.
  const Value starts =
      sample.input(Tensor::vector<int64_t>({1, 3, 3, 4, 6}), {Dim::symbol("starts")});
  const Value keys = sample.input(Tensor::vector<int64_t>({5, 2, 5, 1, 2}), {Dim::symbol("keys")});
  std::vector<Value> outputs = {make_node(sparse::kArgsort, {keys})};
  for (const char* reduce : {"sum", "mean", "min", "max"}) {
    outputs.push_back(make_node(sparse::kSegmentCsr, {x, starts}, {{"reduce", reduce}}));
  }
  const Graph graph = sample.graph(outputs);
  const std::vector<Tensor> expected = evaluate(graph, sample.data);
  const std::vector<Tensor> lowered = evaluate(lower(graph), sample.data);
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(test::close(lowered[i], expected[i], 1e-6)) << i;
}

TEST(Lower, ScattersRowsByTheirElements) {
  test::Sample sample;
  const Value places =
      sample.input(Tensor::from<int64_t>({3, 2}, {1, 2, -1, 0, 1, -1}), {Dim::symbol("n"), 2});
  const Value rows = sample.input(test::random_tensor({3, 5}), {Dim::symbol("n"), 5});
  const Graph graph = sample.graph(
      {make_node("ScatterND", {test::weight({4, 3, 5}), places, rows}, {{"reduction", "max"}})});
  EXPECT_FALSE(test::census(lower(graph)).contains("ScatterND"));
  EXPECT_TRUE(
      test::close(evaluate(lower(graph), sample.data)[0], evaluate(graph, sample.data)[0], 0));
}

TEST(Lower, NamesWhatHasNoStandardForm) {
  const Value voxels = Value::input("voxels", DType::kInt32, {5, 4});
  const Value pairs = make_node(
      Operation{find_operator(sparse::kIndicePairs), {{"spatial_shape", Ints{4, 4, 4}}}, 2},
      {voxels});
  const Graph graph = {{voxels}, {{"table", pairs.sibling(1)}}};
  EXPECT_THAT([&] { lower(graph); }, test::Fails<ModelError>("GetIndicePairsImplicitGemm"));
}

}  // namespace
}  // namespace tapetum::ort
