#include <algorithm>
#include <numeric>
#include <random>

#include "optimised.h"

namespace tapetum::test {
namespace {

using Movement = Rewrites;

TEST_F(Movement, DropsAChainThatEndsWhereItBegan) {
  const Value x = symbolic({2, 5, 12}, {"batch", "tokens"});
  Value y = op::transpose(view(x, {size(x, 0), size(x, 1), op::ints({3, 4})}), {0, 2, 1, 3});
  y = op::transpose(view(y, {op::ints({-1}), size(x, 1), op::ints({4})}), {0, 2, 1});
  y = op::transpose(view(y, {size(x, 0), op::ints({12}), size(x, 1)}), {0, 2, 1});
  EXPECT_EQ(optimised({op::relu(y)}), (Census{{"Relu", 1}}));
}

TEST_F(Movement, JoinsTransposesAcrossAReshape) {
  const Value y = op::reshape(op::transpose(random({2, 3, 4}), {1, 0, 2}), {6, 4});
  EXPECT_EQ(work({op::transpose(y, {1, 0})}), (Census{{"Transpose", 1}}));
}

TEST_F(Movement, KeepsTransposesWhoseDigitsDoNotAlign) {
  const Value y = op::reshape(op::transpose(random({2, 3}), {1, 0}), {2, 3});
  EXPECT_EQ(work({op::transpose(y, {1, 0})}), (Census{{"Transpose", 2}}));
}

TEST_F(Movement, DropsSlicesAndPadsOnlyIfTheyChangeNothing) {
  const Value x = random({3, 4});
  const auto pad = [&](const Ints& pads) { return make_node("Pad", {x, op::ints(pads)}); };
  EXPECT_EQ(optimised({op::relu(op::slice(pad({0, 0, 0, 0}), 1, 0, 99))}), (Census{{"Relu", 1}}));
  EXPECT_EQ(optimised({pad({1, 0, -1, 0})}), (Census{{"Pad", 1}}));
  const Value reversed =
      make_node("Slice", {x, op::ints({-1}), op::ints({-99}), op::ints({1}), op::ints({-1})});
  EXPECT_EQ(optimised({reversed}), (Census{{"Slice", 1}}));
}

TEST_F(Movement, DropsAGatherOfTheOnlySlice) {
  const auto first = [](const Value& x) {
    return make_node("GatherND", {x, Value::constant(Tensor::zeros(DType::kInt64, {1, 2}))});
  };
  EXPECT_EQ(work({first(random({1, 1, 5})), pick(random({4, 1}), 1, 0)}), Census{});
  EXPECT_EQ(work({first(random({1, 2, 5}))}), (Census{{"GatherND", 1}}));
  EXPECT_EQ(work({op::gather(random({2, 3}), op::ints({0, 0}), 0)}), (Census{{"Gather", 1}}));
}

TEST_F(Movement, KeepsNoValueAliveForItsShape) {
  const Value x = symbolic({2, 3, 4}, {"a", "b"});
  const Value y =
      view(op::relu(x), {op::mul(size(op::sin(x), 1), op::ints({2})), size(x, 0), op::ints({2})});
  EXPECT_EQ(optimised({y}), (Census{{"Relu", 1}, {"tapetum.Reshape", 1}}));
}

TEST_F(Movement, SurvivesSizesOfZero) {
  for (const Value& x : {random({2, 0, 3}), symbolic({2, 0, 3}, {"a", "b"})}) {
    const Value turned = op::transpose(linear(x, 6), {1, 0, 2});
    const Value flat = make_node("Flatten", {op::unsqueeze(turned, 0)}, {{"axis", int64_t{3}}});
    EXPECT_LE(work({op::slice(op::transpose(flat, {1, 0}), 0, 0, 3)})["tapetum.Linear"], 1);
  }
}

TEST_F(Movement, DoesNotMistakeAnUnknownRankForOne) {
  const Value squeezed = make_node("Squeeze", {symbolic({2, 1, 3}, {"batch"})});
  const Value flat = op::reshape(op::reshape(squeezed, {3, -1}), {-1});
  EXPECT_EQ(work({op::relu(flat)}), (Census{{"Relu", 1}}));
}

TEST_F(Movement, KeepsRandomChainsRight) {
  std::mt19937 random_bits(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same chains every time.
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random_bits() % limit); };
  const Value x = random({2, 4, 6, 3});
  for (int round = 0; round < 300; ++round) {
    Value y = linear(x, 6);
    for (int step = 0; step < 6; ++step) {
      const int64_t axis = below(y.rank());
      Ints shape = to_shape(y.shape()).value();
      Ints order(y.rank());
      std::iota(order.begin(), order.end(), 0);
      std::shuffle(order.begin(), order.end(), random_bits);
      const int64_t move = below(7);
      if (move < 2) y = op::transpose(y, order);
      if (move == 2) y = op::slice(y, axis, below(shape[axis]), shape[axis]);
      if (move == 3 && y.rank() < 6) {
        shape.insert(shape.begin() + axis, 2);
        y = op::expand(op::unsqueeze(y, axis), op::ints(shape));
      }
      if (move == 4 && axis > 0) {
        shape[axis - 1] *= shape[axis];
        shape.erase(shape.begin() + axis);
        y = op::reshape(y, shape);
      }
      if (const int64_t part = 2 + below(2); move >= 5 && shape[axis] % part == 0) {
        shape[axis] /= part;
        shape.insert(shape.begin() + axis + below(2), part);
        y = op::reshape(y, shape);
      }
    }
    ASSERT_EQ(optimised({y})["tapetum.Linear"], 1);
  }
}

using Broadcasts = Rewrites;

TEST_F(Broadcasts, ComputesWhatIsRepeatedOnce) {
  const Value prompts = symbolic({3, 1, 5}, {"prompts"});
  const Value repeats = op::concat({op::ints({1}), size(prompts, 0), op::ints({1, 1})}, 0);
  const Value tiled = make_node("Tile", {op::unsqueeze(random({1, 4, 6}), 1), repeats});
  const Value cells = op::transpose(op::reshape(tiled, {-1, 4, 6}), {0, 2, 1});
  EXPECT_EQ(work({op::add(op::relu(linear(cells, 5)), prompts)}),
            (Census{{"Add", 1}, {"Relu", 1}, {"Transpose", 1}, {"tapetum.Linear", 1}}));
}

TEST_F(Broadcasts, FollowsRepeatsThroughOneHot) {
  const Value prompts = symbolic({3, 1}, {"prompts"});
  const Value one_or_all = op::concat({op::ints({1}), size(prompts, 0)}, 0);
  const Value repeats = make_node("OneHot", {op::ints({0}), op::ints({2}), one_or_all});
  const Value tiled = make_node("Tile", {random({1, 4}), op::reshape(repeats, {-1})});
  EXPECT_EQ(work({op::add(tiled, prompts)}), (Census{{"Add", 1}}));
}

TEST_F(Broadcasts, KeepsRepeatsThatNothingElseSupplies) {
  const Value wide = op::expand(random({2, 1}), op::ints({3, 2, 4}));
  EXPECT_EQ(work({op::add(wide, random({4}))}), (Census{{"Add", 1}, {"Expand", 1}}));
  EXPECT_EQ(work({linear(wide, 3)}), (Census{{"Expand", 1}, {"tapetum.Linear", 1}}));
  EXPECT_EQ(work({op::tile(random({2, 1}), {2, 3})}), (Census{{"Tile", 1}}));
}

TEST_F(Broadcasts, TurnsARepeatingConstantIntoABias) {
  const Value dense = op::expand(weight({7}), op::ints({5, 6, 7}));
  EXPECT_EQ(optimised({op::add(linear(random({5, 6, 3}), 7), dense)}),
            (Census{{"tapetum.Linear", 1}}));
}

using Products = Rewrites;

TEST_F(Products, FormsLinearFromGemmBetweenReshapes) {
  const Value rows = op::reshape(symbolic({2, 3, 5}, {"batch"}), {-1, 5});
  for (const int64_t transposed : {0, 1}) {
    const Value matrix = weight(transposed != 0 ? Shape{7, 5} : Shape{5, 7});
    const Value y = make_node("Gemm", {rows, matrix, weight({7})},
                              {{"transB", transposed}, {"alpha", 0.5F}, {"beta", 2.0F}});
    EXPECT_EQ(optimised({op::reshape(y, {-1, 3, 7})}), (Census{{"tapetum.Linear", 1}}));
  }
}

TEST_F(Products, TurnsGemmOfTwoInputsIntoMatMul) {
  const Value y = make_node("Gemm", {random({5, 3}), random({4, 5})},
                            {{"transA", int64_t{1}}, {"transB", int64_t{1}}});
  EXPECT_EQ(optimised({y}), (Census{{"MatMul", 1}, {"Transpose", 2}}));
}

TEST_F(Products, FoldsQuantisedWeights) {
  const Value stored = Value::constant(random_tensor({20, 9}, 50).cast(DType::kInt8));
  const Value matrix = make_node("DequantizeLinear", {stored, op::scalar(0.01F)});
  EXPECT_EQ(optimised({op::matmul(random({3, 20}), matrix)}), (Census{{"tapetum.Linear", 1}}));
}

TEST_F(Products, NarrowsALinearThroughAView) {
  const Value qkv = op::reshape(linear(symbolic({2, 5, 4}, {"batch"}), 18), {0, 5, 3, 6});
  const Value turned = op::transpose(qkv, {2, 0, 1, 3});
  EXPECT_EQ(work({pick(turned, 0, 0), pick(turned, 0, -1), op::slice(turned, 0, 1, 2)}),
            (Census{{"tapetum.Linear", 3}}));
}

TEST_F(Products, KeepsALinearWhosePartIsNoRangeOfColumnsOrWhoseWholeIsNeeded) {
  const Value qkv = op::reshape(linear(random({5, 4}), 18), {5, 6, 3});
  const Census kept = {{"Gather", 1}, {"tapetum.Linear", 1}};
  EXPECT_EQ(work({pick(qkv, 2, 1)}), kept);
  EXPECT_EQ(work({pick(qkv, 1, 1), qkv}), kept);
}

class Windows : public Rewrites {
 protected:
  static Value padded(const Value& x, const Ints& pads, float filler = 0) {
    return make_node("Pad", {x, op::ints(pads), op::scalar(filler)});
  }

  /// Of a 6 by 8 image, into windows of 3 by 2.
  static Value cut(const Value& x, const Ints& order = {0, 1, 3, 2, 4, 5}) {
    return op::reshape(op::transpose(op::reshape(x, {-1, 2, 3, 4, 2, 5}), order), {-1, 3, 2, 5});
  }

  static Value joined(const Value& windows) {
    const Value grid = op::reshape(windows, {-1, 2, 4, 3, 2, 5});
    return op::reshape(op::transpose(grid, {0, 1, 3, 2, 4, 5}), {-1, 6, 8, 5});
  }
};

TEST_F(Windows, FindsAPartitionWithItsPadding) {
  const Value x = symbolic({2, 4, 7, 5}, {"batch"});
  EXPECT_EQ(work({cut(padded(x, {0, 0, 0, 0, 0, 2, 1, 0}))}),
            (Census{{"tapetum.WindowPartition", 1}}));
}

TEST_F(Windows, KeepsOtherPadding) {
  const Value x = random({1, 4, 7, 5});
  const Census kept = {{"Pad", 1}, {"tapetum.WindowPartition", 1}};
  EXPECT_EQ(work({cut(padded(x, {0, 1, 0, 0, 0, 1, 1, 0}))}), kept);
  EXPECT_EQ(work({cut(padded(x, {0, 0, 0, 0, 0, 2, 1, 0}, 1))}), kept);
  EXPECT_EQ(work({cut(padded(random({1, 3, 8, 5}), {0, 0, 0, 0, 0, 3, 0, 0}))}), kept);
}

TEST_F(Windows, KeepsWindowsThatAreTransposed) {
  EXPECT_EQ(work({cut(random({1, 6, 8, 5}), {0, 1, 3, 4, 2, 5})}), (Census{{"Transpose", 1}}));
}

TEST_F(Windows, FindsAMergeWithItsCrop) {
  const Value image = joined(op::reshape(symbolic({2, 8, 3, 2, 5}, {"batch"}), {-1, 3, 2, 5}));
  EXPECT_EQ(work({op::slice(op::slice(image, 1, 0, 4), 2, 0, 7)}),
            (Census{{"tapetum.WindowMerge", 1}}));
  const Census kept = {{"Slice", 1}, {"tapetum.WindowMerge", 1}};
  EXPECT_EQ(work({op::slice(image, 1, 1, 6)}), kept);
  EXPECT_EQ(work({op::slice(image, 1, 0, 3)}), kept);
}

}  // namespace
}  // namespace tapetum::test
