#include "graph/operators/sparse.h"
#include "optimised.h"

namespace tapetum::test {
namespace {

class Folding : public Rewrites {
 protected:
  static Value batch_norm(const Value& x) {
    const Shape channels = {x.dim(1).number()};
    return make_node("BatchNormalization",
                     {x, weight(channels), weight(channels), weight(channels),
                      op::add(weight(channels), op::scalar(1))},
                     {{"epsilon", 1e-3F}});
  }
};

TEST_F(Folding, BatchNormGoesIntoLayersOfEveryRank) {
  const Value picture = op::conv2d(random({1, 4, 5, 6}), weight({7, 4, 3, 3}), {}, 1, 1);
  const Value line = make_node("Conv", {random({1, 4, 9}), weight({5, 4, 1}), weight({5})});
  Census left =
      work({batch_norm(linear(random({3, 4}), 6)), batch_norm(picture), batch_norm(line)});
  left.erase("Transpose");
  EXPECT_EQ(left, (Census{{"tapetum.Conv", 1}, {"tapetum.Linear", 2}}));
}

TEST_F(Folding, ALoneBatchNormIsAProductAndASum) {
  EXPECT_EQ(work({batch_norm(random({2, 3, 4}))}), (Census{{"Add", 1}, {"Mul", 1}}));
}

TEST_F(Folding, ImplicitGemmTakesItsBias) {
  const Value voxels = input(Tensor::from<int32_t>({3, 4}, {0, 1, 1, 1, 0, 1, 2, 1, 0, 2, 2, 0}));
  const Value pairs = make_node(
      Operation{find_operator(sparse::kIndicePairs), {{"spatial_shape", Ints{4, 4, 4}}}, 5},
      {voxels});
  const Value y = make_node(sparse::kImplicitGemm, {random({3, 2}), weight({5, 3, 3, 3, 2}),
                                                    pairs.sibling(1), pairs.sibling(2)});
  EXPECT_EQ(work({op::add(y, weight({5}))}),
            (Census{{std::string(sparse::kIndicePairs), 1}, {"tapetum.SparseConv", 1}}));
}

TEST_F(Folding, RepeatedIndicesBecomeWholeRows) {
  const Value rows = op::expand(input(Tensor::from<int64_t>({3, 1}, {4, 0, 4})), op::ints({3, 6}));
  const Value matrix = random({5, 6});
  EXPECT_EQ(
      work({make_node("GatherElements", {matrix, rows}),
            make_node("ScatterElements", {matrix, rows, random({3, 6})}, {{"reduction", "max"}})}),
      (Census{{"Gather", 1}, {"ScatterND", 1}}));
}

TEST_F(Folding, RowsAreGatheredWhileTheyAreNarrow) {
  const Value y =
      op::gather(linear(random({3, 4}), 12), input(Tensor::vector<int64_t>({2, 0, 1})), 0);
  optimised({y});
  EXPECT_TRUE(optimise(graph({y})).outputs[0].value.is("tapetum.Linear"));
}

TEST_F(Folding, ASoftmaxNeedsNoShift) {
  const Value x = random({3, 5});
  const auto shifted = [&](int64_t axis) {
    return op::softmax(op::sub(x, make_node("ReduceMax", {x, op::ints({axis})})), -1);
  };
  EXPECT_EQ(work({shifted(-1)}), (Census{{"Softmax", 1}}));
  EXPECT_EQ(work({shifted(0)}).size(), 3);
}

}  // namespace
}  // namespace tapetum::test
