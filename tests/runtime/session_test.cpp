#include "runtime/session.h"

#include "support/errors.h"
#include "support/graphs.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

Session adder() {
  const Value a = Value::input("a", DType::kFloat32, {Dim::symbol("n"), 2});
  const Value b = Value::input("b", DType::kFloat32, {Dim::symbol("n"), 2});
  return Session({{a, b}, {{"sum", op::add(a, b)}}});
}

TEST(Session, RunsAndDescribesItsPorts) {
  const Session session = adder();
  EXPECT_EQ(session.inputs()[1].name, "b");
  EXPECT_EQ(describe(session.outputs()[0].info), "float32[n, 2]");
  const Tensor x = Tensor::from<float>({1, 2}, {1, 2});
  EXPECT_EQ(session.run(std::vector{x, x})[0].to_vector<float>(), (std::vector<float>{2, 4}));
}

TEST(Session, NamesAnInputThatDoesNotFit) {
  const Tensor good = random_tensor({3, 2});
  const auto with = [&](const Tensor& b) { return [=] { adder().run(std::vector{good, b}); }; };
  EXPECT_THAT(with(random_tensor({3, 5})),
              Fails<InputError>("'b' must be float32[n, 2]; got float32[3, 5]"));
  EXPECT_THAT(with(random_tensor({1, 2})), Fails<InputError>("where n is 3"));
  EXPECT_THAT(with(good.cast(DType::kInt64)), Fails<InputError>("got int64"));
  EXPECT_THAT([&] { adder().run(std::vector{good}); }, Fails<InputError>("takes 2 inputs"));
}

TEST(Session, ReportsAFailingOperator) {
  const Value index = Value::input("index", DType::kInt64, {1});
  const Session session({{index}, {{"row", op::gather(weight({4, 3}), index, 0)}}});
  EXPECT_THAT([&] { session.run(std::vector{Tensor::vector<int64_t>({9})}); },
              Fails<InferenceError>("Gather"));
}

TEST(Session, RepeatsNoWorkOnSteadyInputs) {
  const Value image = Value::input("image", DType::kFloat32, {2, 5, 8});
  const Value click = Value::input("click", DType::kFloat32, {Dim::symbol("n"), 1, 4});
  const Value keys = op::reshape(op::linear(image, weight({4, 8})), {10, 4});
  const Graph graph = {{image, click}, {{"y", op::mul(keys, click)}}};
  const Session session(graph, {.steady_inputs = 1});
  const auto operators_run = [&](const Tensor& features) {
    const std::vector inputs = {features, random_tensor({3, 1, 4})};
    Trace trace;
    EXPECT_TRUE(close(session.run(inputs, {.trace = &trace})[0], Session(graph).run(inputs)[0], 0));
    return trace.size();
  };
  const Tensor first = random_tensor({2, 5, 8});
  EXPECT_EQ(operators_run(first), 2);
  EXPECT_EQ(operators_run(first), 1);
  EXPECT_EQ(operators_run(random_tensor({2, 5, 8})), 2);
  EXPECT_EQ(operators_run(random_tensor({2, 5, 8})), 2);
}

TEST(Session, StopsWhenCancelled) {
  Cancellation cancellation;
  cancellation.request();
  const Tensor x = random_tensor({3, 2});
  EXPECT_THROW(adder().run(std::vector{x, x}, {.cancellation = &cancellation}), Cancelled);
}

TEST(Session, RefusesAnUnknownDevice) {
  const ScopedVariable device("TAPETUM_DEVICE", "abacus");
  EXPECT_THAT(adder, Fails<InputError>("'abacus' (from TAPETUM_DEVICE)"));
  EXPECT_EQ(resolve_placement({.device = "cpu"}).precision, Precision::kFp32);
}

}  // namespace
}  // namespace tapetum::test
