#include <random>

#include "fixture.h"
#include "graph/operators/sparse.h"
#include "support/errors.h"

namespace tapetum::test {
namespace {

class Winograd : public CpuTest {
 protected:
  static Value conv3x3(const Value& x, int64_t out, const Ints& pads, const Ints& dilations) {
    const int64_t in = x.dim(-1).number();
    return make_node("tapetum.Conv",
                     {x, weight({out, 3, 3, in}, 1 / std::sqrt(9.0F * in)), weight({out})},
                     {{"strides", Ints{1, 1}}, {"pads", pads}, {"dilations", dilations}});
  }
};

TEST_F(Winograd, MatchesAtOddSizesPaddingsAndDilations) {
  const Names alone = {"Winograd"};
  EXPECT_EQ(check({conv3x3(random({1, 1, 1, 32}), 7, {1, 1, 1, 1}, {1, 1})}), alone);
  EXPECT_EQ(check({conv3x3(random({2, 9, 14, 37}), 50, {1, 1, 1, 1}, {1, 1})}), alone);
  EXPECT_EQ(check({conv3x3(random({1, 8, 7, 33}), 17, {0, 2, 1, 0}, {1, 1})}), alone);
  EXPECT_EQ(check({conv3x3(random({1, 23, 27, 32}), 9, {5, 2, 5, 2}, {5, 2})}), alone);
}

TEST_F(Winograd, TakesTheSumAndTheReluAfterIt) {
  const Value x = random({1, 6, 11, 32});
  const Value inner = op::relu(conv3x3(x, 32, {1, 1, 1, 1}, {1, 1}));
  EXPECT_EQ(check({op::relu(op::add(x, conv3x3(inner, 32, {1, 1, 1, 1}, {1, 1})))}),
            (Names{"Winograd+Relu", "Winograd+Add+Relu"}));
}

TEST_F(Winograd, ComputesABackgroundOnce) {
  Tensor map = Tensor::zeros(DType::kFloat32, {1, 26, 29, 32});
  for (const int pixel : {0, 333, 340}) map.mutable_data<float>()[32 * pixel + 31] = 3;
  const Value first = op::relu(conv3x3(input(map), 32, {1, 1, 1, 1}, {1, 1}));
  const Value second = op::add(conv3x3(first, 32, {2, 2, 2, 2}, {2, 2}), first);
  check({conv3x3(op::relu(second), 5, {0, 0, 0, 0}, {1, 1})});
}

TEST_F(Winograd, LeavesASumAfterTheRelu) {
  const Value x = random({1, 5, 5, 32});
  EXPECT_EQ(check({op::add(op::relu(conv3x3(x, 32, {1, 1, 1, 1}, {1, 1})), x)}),
            (Names{"Winograd+Relu", "Add"}));
}

class SparseConvolution : public CpuTest {
 protected:
  /// A third of the taps exist.
  Value convolved(int64_t rows, int64_t in, int64_t out) {
    std::vector<int32_t> table(sparse::kTaps * rows);
    for (int32_t& entry : table) entry = dice() % 3 == 0 ? static_cast<int32_t>(dice() % rows) : -1;
    return make_node(
        sparse::kConv,
        {random({rows, in}), weight({out, sparse::kTaps, in}, 1 / std::sqrt(9.0F * in)),
         weight({out}), input(Tensor::from({sparse::kTaps, rows}, table))});
  }

  std::mt19937 dice;
};

TEST_F(SparseConvolution, MatchesAtOddSizes) {
  for (const Shape& size :
       {Shape{1, 1, 1}, {13, 5, 17}, {37, 256, 50}, {1100, 7, 33}, {9, 33, 100}})
    EXPECT_EQ(check({convolved(size[0], size[1], size[2])}), Names{"SparseConv"});
}

TEST_F(SparseConvolution, RoundsOnlyItsInputsInBf16) {
  if (!cpu::can_multiply(cpu::supported_isas().back(), cpu::Format::kBf16)) {
    GTEST_SKIP() << "this processor has no bf16";
  }
  precision = Precision::kBf16;
  for (const Shape& size : {Shape{41, 35, 70}, {1, 32, 32}, {150, 64, 49}, {60, 291, 33}})
    EXPECT_EQ(check({convolved(size[0], size[1], size[2])}, 1e-2), Names{"SparseConv bf16"});
}

TEST_F(SparseConvolution, RefusesARowThatIsNotThere) {
  const Value y = make_node(
      sparse::kConv,
      {random({2, 3}), weight({4, 1, 3}), {}, input(Tensor::from<int32_t>({1, 2}, {0, 2}))});
  const auto program = cpu::compile(graph({y}), {cpu::supported_isas().front()}, Workers(1));
  EXPECT_THAT([&] { program->run(data, Workers(1), nullptr); },
              Fails<InferenceError>("the index 2 is out of range"));
}

using Indexing = CpuTest;

TEST_F(Indexing, GatheredRowsBeginAPipeline) {
  const Value rows =
      op::gather(random({2, 9, 19}), input(Tensor::vector<int64_t>({8, -9, 3, 3})), 1);
  EXPECT_EQ(check({linear(rows, 5)}), (Names{"Gather", "Linear"}));
  check({op::gather(random({4, 1}), input(Tensor::from<int32_t>({2, 2}, {3, 0, -1, 1})), 0)});
}

TEST_F(Indexing, SegmentsGiveTheirMaximaOrZero) {
  const Value starts = input(Tensor::vector<int64_t>({1, 4, 4, 5, 9}));
  EXPECT_EQ(check({make_node(sparse::kSegmentCsr, {random({9, 21}), starts}, {{"reduce", "max"}})}),
            Names{"SegmentCSR"});
}

TEST_F(Indexing, ScattersInOrder) {
  for (const char* reduction : {"none", "add", "mul", "max"}) {
    const Value rows = input(Tensor::from<int64_t>({5, 1}, {6, 0, 6, -1, 2}));
    const Value cells = input(Tensor::from<int64_t>({3, 2}, {1, 18, 6, -2, 1, 18}));
    const Value matrix = random({7, 19});
    const Attributes attributes = {{"reduction", reduction}};
    check({make_node("ScatterND", {matrix, rows, random({5, 19})}, attributes),
           make_node("ScatterND", {matrix, cells, random({3})}, attributes)});
  }
}

TEST_F(Indexing, TopKBreaksTiesByPosition) {
  for (const int64_t largest : {0, 1}) {
    for (const int64_t kept : {1, 40, 700}) {
      Tensor scores = random_tensor({3, 700}, 20).cast(DType::kInt32).cast(DType::kFloat32);
      scores.mutable_data<float>()[650] = NAN;
      const Value best = make_node(Operation{find_operator("TopK"), {{"largest", largest}}, 2},
                                   {input(scores), op::ints({kept})});
      check({best, best.sibling(1)}, 0);
    }
  }
}

}  // namespace
}  // namespace tapetum::test
