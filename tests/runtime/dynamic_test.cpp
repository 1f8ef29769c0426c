// What only a run can know: which branch to take, and ranks.

#include "graph/branches.h"
#include "graph/evaluate.h"
#include "runtime/session.h"
#include "support/errors.h"
#include "support/graphs.h"

namespace tapetum::test {
namespace {

using Build = std::function<Value(const Value&)>;

Value choose(const Value& condition, const Value& x, const Build& if_true, const Build& if_false) {
  const Value inside = Value::input("inside", x.info());
  return make_if(condition,
                 {{{inside}, {{"", if_true(inside)}}}, {{inside}, {{"", if_false(inside)}}}},
                 {x})[0];
}

/// Also checks it against the references.
Tensor run(const Graph& graph, const std::vector<Tensor>& inputs) {
  Tensor result = Session(graph).run(inputs)[0];
  EXPECT_TRUE(close(result, evaluate(graph, inputs)[0], 1e-5));
  return result;
}

class If : public testing::Test {
 protected:
  Graph graph(const Value& output) const { return {{condition_, x_}, {{"y", output}}}; }
  Tensor run_with(const Value& output, bool condition) const {
    return run(graph(output), {Tensor::scalar(condition), data_});
  }

  Value condition_ = Value::input("condition", DType::kBool, {});
  Value x_ = Value::input("x", DType::kFloat32, {Dim::symbol("rows"), 40});
  Tensor data_ = random_tensor({3, 40});
};

TEST_F(If, TakesBranchesThatDifferInShape) {
  const Value y = choose(
      condition_, op::relu(x_),
      [](const Value& x) {
        return op::linear(x, weight({5, 40}));
      },
      [](const Value& x) { return x; });
  EXPECT_EQ(y.dim(0), x_.dim(0));
  EXPECT_EQ(run_with(op::sigmoid(y), true).shape(), (Shape{3, 5}));
  EXPECT_EQ(run_with(op::sigmoid(y), false).shape(), (Shape{3, 40}));
}

TEST_F(If, TakesBranchesThatDifferInRank) {
  const Value y = choose(
      condition_, x_, [](const Value& x) { return op::unsqueeze(x, 0); }, op::relu);
  const Value z = op::softmax(op::add(y, op::sigmoid(x_)), -1);
  EXPECT_FALSE(z.info().has_rank);
  EXPECT_EQ(run_with(z, true).shape(), (Shape{1, 3, 40}));
  EXPECT_EQ(run_with(z, false).shape(), (Shape{3, 40}));
  EXPECT_EQ(run_with(make_node("Shape", {y}), true).to_vector<int64_t>(), (Ints{1, 3, 40}));
}

TEST_F(If, EvaluatesOnlyTheBranchTaken) {
  const Value y = choose(condition_, x_, op::relu,
                         [](const Value& x) { return op::gather(x, op::ints({7}), 0); });
  EXPECT_EQ(run_with(y, true).shape(), (Shape{3, 40}));
  const std::vector inputs = {Tensor::scalar(false), data_};
  EXPECT_THAT([&] { Session(graph(y)).run(inputs); }, Fails<InferenceError>("Gather"));
}

TEST_F(If, IsNotMergedWithAnotherOnTheSameInputs) {
  const Value y =
      op::sub(choose(condition_, x_, op::sin, op::relu), choose(condition_, x_, op::cos, op::relu));
  EXPECT_NE(run_with(y, true).values<float>()[0], 0);
}

TEST_F(If, RefusesBranchesOfDifferentTypes) {
  const Build to_integers = [](const Value& x) { return op::cast(x, DType::kInt32); };
  EXPECT_THAT([&] { choose(condition_, x_, op::relu, to_integers); },
              Fails<ModelError>("where the other gives int32"));
  EXPECT_THAT([&] { choose(x_, x_, op::relu, op::relu); }, Fails<ModelError>("must be one bool"));
}

TEST(UnknownRank, FollowsFromAShapeOfUnknownLength) {
  const Value x = Value::input("x", DType::kFloat32, {120});
  const Value shape = Value::input("shape", DType::kInt64, {Dim::symbol("rank")});
  const Value y = make_node("Transpose", {op::relu(make_node("Reshape", {x, shape}))});
  const Graph graph{{x, shape}, {{"y", op::equal(y, op::scalar(0))}}};
  EXPECT_EQ(describe(graph.outputs[0].value.info()), "bool[...]");
  const Tensor data = random_tensor({120});
  EXPECT_EQ(run(graph, {data, Tensor::vector(Ints{2, -1})}).shape(), (Shape{60, 2}));
  EXPECT_EQ(run(graph, {data, Tensor::vector(Ints{4, 5, 6})}).shape(), (Shape{6, 5, 4}));
}

TEST(UnknownRank, FollowsFromSqueezingSymbolsAndEndsAtAReshape) {
  const Value x = Value::input("x", DType::kFloat32, {Dim::symbol("rows"), 1, 8});
  const Value squeezed = make_node("Squeeze", {x});
  const Graph graph{{x}, {{"y", squeezed}}};
  EXPECT_EQ(run(graph, {random_tensor({1, 1, 8})}).shape(), (Shape{8}));
  EXPECT_EQ(run(graph, {random_tensor({3, 1, 8})}).shape(), (Shape{3, 8}));

  const Value product = op::linear(op::reshape(op::relu(squeezed), {-1, 8}), weight({2, 8}));
  EXPECT_TRUE(product.info().has_rank);
  EXPECT_EQ(run({{x}, {{"y", product}}}, {random_tensor({1, 1, 8})}).shape(), (Shape{1, 2}));
}

TEST(UnknownRank, OfInputsKeepsTheirPlansApart) {
  const Value a = Value::input("a", TensorInfo::of_unknown_rank(DType::kFloat32));
  const Value b = Value::input("b", TensorInfo::of_unknown_rank(DType::kFloat32));
  const Session session({{a, b}, {{"y", op::add(a, b)}}});
  const auto shape_of_sum = [&](const Shape& left, const Shape& right) {
    return session.run(std::vector{random_tensor(left), random_tensor(right)})[0].shape();
  };
  EXPECT_EQ(shape_of_sum({2, 1}, {3}), (Shape{2, 3}));
  EXPECT_EQ(shape_of_sum({2}, {3, 1}), (Shape{3, 2}));
  EXPECT_THAT([&] { shape_of_sum({2}, {1, 3}); }, Fails<InferenceError>("do not broadcast"));
}

TEST(UnknownRank, StillRefusesWrongTypes) {
  const Value x = Value::input("x", TensorInfo::of_unknown_rank(DType::kFloat32));
  EXPECT_THAT([&] { op::add(x, op::ints({1})); }, Fails<ModelError>("at any rank"));
}

}  // namespace
}  // namespace tapetum::test
