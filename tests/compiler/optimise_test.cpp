#include <algorithm>

#include "optimised.h"

namespace tapetum::test {
namespace {

class Optimise : public Rewrites {
 protected:
  Value windowed_block(const Shape& shape, int64_t window, int64_t pool) {
    const auto qkv = op::split(linear(op::window_partition(random(shape), window), 24), 3, -1);
    Value query = qkv[0];
    if (pool > 1) {
      query = op::max_pool2d(op::transpose(query, kToChannelsFirst), {pool, pool}, {pool, pool});
      query = op::transpose(query, kToChannelsLast);
    }
    const Value attended = op::attention(query, qkv[1], qkv[2], {.heads = 2});
    return op::window_merge(linear(attended, 8), shape[1] / pool, shape[2] / pool);
  }
};

TEST_F(Optimise, FoldsWhatDependsOnlyOnConstants) {
  const Value table = op::sin(op::transpose(op::tile(weight({9, 5}), {1, 4}), {1, 0}));
  EXPECT_EQ(optimised({op::mul(random({20, 9}), table)}), (Census{{"Mul", 1}}));
}

TEST_F(Optimise, MergesEqualNodes) {
  const Value x = random({3, 4});
  const Value sum = op::add(op::mul(x, op::scalar(2)), op::mul(x, op::scalar(2)));
  EXPECT_EQ(optimised({sum, op::mul(x, op::scalar(3))}), (Census{{"Add", 1}, {"Mul", 2}}));
}

TEST_F(Optimise, DropsMovesThatCancel) {
  const Value turned = op::transpose(op::transpose(random({2, 3, 4}), {1, 2, 0}), {2, 0, 1});
  EXPECT_EQ(optimised({op::relu(op::reshape(op::unsqueeze(turned, 0), {2, 3, 4}))}),
            (Census{{"Relu", 1}}));
}

TEST_F(Optimise, TurnsATransposeOfOnesIntoAReshape) {
  EXPECT_EQ(optimised({op::transpose(random({5, 1, 4}), {1, 0, 2})}), (Census{{"Reshape", 1}}));
}

TEST_F(Optimise, FormsLinearFromAProductAndABias) {
  const Value y = op::add(weight({1, 7}), op::matmul(random({2, 3, 5}), weight({5, 7})));
  EXPECT_EQ(optimised({y}), (Census{{"tapetum.Linear", 1}}));
}

TEST_F(Optimise, KeepsAnAddendThatDiffersByRow) {
  EXPECT_EQ(optimised({op::add(linear(random({3, 5}), 3), weight({3, 1}))}),
            (Census{{"Add", 1}, {"tapetum.Linear", 1}}));
}

TEST_F(Optimise, SplitsALinearByColumnsOnly) {
  EXPECT_EQ(optimised(op::split(linear(random({6, 5}), 12), 3, -1)),
            (Census{{"tapetum.Linear", 3}}));
  EXPECT_EQ(optimised(op::split(linear(random({6, 5}), 12), 3, 0)),
            (Census{{"Split", 1}, {"tapetum.Linear", 1}}));
}

TEST_F(Optimise, MergesLinearsOnlyWhereThatIsLessWork) {
  EXPECT_EQ(optimised({linear(linear(random({4, 8}), 32), 4)}), (Census{{"tapetum.Linear", 1}}));
  EXPECT_EQ(optimised({linear(linear(random({4, 32}), 2), 32)}), (Census{{"tapetum.Linear", 2}}));
}

TEST_F(Optimise, LeavesNoTransposeInAChannelsLastNetwork) {
  Value x = op::transpose(random({2, 8, 6, 3}), kToChannelsFirst);
  x = op::gelu(op::conv2d(x, weight({5, 3, 3, 3}), weight({5}), 1, 1));
  const Value coarse =
      op::conv2d(op::max_pool2d(x, {2, 2}, {2, 2}), weight({5, 5, 1, 1}), {}, 1, 0);
  x = op::add(x, op::interpolate(coarse, {8, 6}, op::Interpolation::kLinear));
  x = op::mul(x, weight({5, 1, 1}));
  const Value tokens = op::transpose(op::reshape(x, {2, 5, 48}), {0, 2, 1});
  EXPECT_EQ(optimised({tokens}), (Census{{"Add", 1},
                                         {"Gelu", 1},
                                         {"Mul", 1},
                                         {"Reshape", 1},
                                         {"Resize", 1},
                                         {"tapetum.Conv", 1},
                                         {"tapetum.Linear", 1},
                                         {"tapetum.MaxPool", 1}}));
}

TEST_F(Optimise, TurnsATransposedConvolutionIntoLinearAndShuffle) {
  const Value x = input(random_tensor({2, 3, 4, 6}), {Dim::symbol("batch"), 3, 4, 6});
  const Value y = op::conv_transpose2d(op::transpose(x, kToChannelsFirst), weight({6, 5, 2, 2}),
                                       weight({5}), 2);
  EXPECT_EQ(optimised({op::transpose(y, kToChannelsLast)}),
            (Census{{"Reshape", 2}, {"Transpose", 1}, {"tapetum.Linear", 1}}));
}

TEST_F(Optimise, KeepsEveryReshapeOfATransposeRight) {
  const Value x = random({2, 1, 3, 4});
  Ints order = {0, 1, 2, 3};
  do {
    for (const Ints& shape :
         {Ints{24}, {6, 4}, {4, 6}, {2, 12}, {1, 2, 2, 6}, {3, 2, 1, 2, 2}, {8, 3, 1}}) {
      EXPECT_LE(optimised({op::reshape(op::transpose(x, order), shape)})["Transpose"], 1);
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_F(Optimise, AbsorbsPaddedWindowsIntoAttention) {
  EXPECT_EQ(optimised({windowed_block({2, 7, 5, 8}, 3, 1)}),
            (Census{{"tapetum.Attention", 1}, {"tapetum.Linear", 4}}));
}

TEST_F(Optimise, AbsorbsWindowsWithPooledQueries) {
  EXPECT_EQ(optimised({windowed_block({1, 10, 6, 8}, 4, 2)}),
            (Census{{"tapetum.Attention", 1}, {"tapetum.Linear", 4}, {"tapetum.MaxPool", 1}}));
}

TEST_F(Optimise, MergesWindowsAfterACastToFloats) {
  const Value counts = input(Tensor::zeros(DType::kInt32, {4, 2, 2, 3}), {4, 2, 2, 3});
  EXPECT_EQ(optimised({op::window_merge(op::cast(counts, DType::kFloat32), 4, 4)}),
            (Census{{"Cast", 1}, {"tapetum.WindowMerge", 1}}));
}

TEST_F(Optimise, KeepsWindowsWherePoolingStraddlesTheEdge) {
  EXPECT_EQ(optimised({windowed_block({1, 7, 7, 8}, 4, 2)})["tapetum.WindowMerge"], 1);
}

}  // namespace
}  // namespace tapetum::test
