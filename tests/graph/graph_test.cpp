#include "graph/graph.h"

#include "graph/evaluate.h"
#include "graph/helpers.h"

namespace tapetum::test {
namespace {

TEST(Graph, ListsEachNeededNodeOnceAfterItsInputs) {
  const Value x = input({4});
  const Value shared = op::relu(x);
  const std::vector<Value> halves = op::split(shared, 2, 0);
  const Value unused = op::sin(x);
  const Value sum = op::add(halves[1], halves[0]);
  const Graph graph{{x}, {{"sum", sum}, {"shared", shared}}};
  EXPECT_EQ(graph.nodes(), (std::vector{x, shared, halves[0], sum}));
}

TEST(Graph, PrintsALineForEachNode) {
  const Value x = input({Dim::symbol("n"), 3});
  const Graph graph{{x}, {{"y", op::linear(x, zeros({2, 3}), {}, "head")}}};
  EXPECT_EQ(to_string(graph),
            "%0 = Input 'x'() -> float32[n, 3]\n"
            "%1 = tapetum.Linear 'head'(%0, float32[2, 3]) -> float32[n, 2]\n"
            "output 'y' = %1\n");
}

TEST(Graph, ALongChainIsWalkedAndFreedWithoutRecursion) {
  constexpr int kLength = 200000;
  auto storage = std::make_shared<Buffer>(4);
  const std::weak_ptr<Buffer> watcher = storage;
  {
    Value value =
        op::add(input({}), Value::constant({DType::kFloat32, {}, storage->data(), storage}));
    storage.reset();
    for (int i = 0; i < kLength; ++i) value = i % 2 == 0 ? op::relu(value) : op::add(value, value);
    EXPECT_EQ((Graph{{}, {{"y", value}}}.nodes().size()), kLength + 3);
  }
  EXPECT_TRUE(watcher.expired());
}

TEST(Graph, FreeingAConsumerLeavesItsProducersWhole) {
  const Value kept = op::relu(op::sin(input({1})));
  op::cos(op::cos(kept));
  EXPECT_TRUE(kept.operand(0).operand(0).is("Input"));
  EXPECT_FALSE(kept.operand(1));
}

TEST(Evaluate, RunsOneGraphAtAnySize) {
  const Value x = input({Dim::symbol("n")});
  const Graph graph{{x}, {{"y", op::mul(x, op::cast(op::shape_of(x, 0, 1), DType::kFloat32))}}};
  const auto run = [&](const std::vector<float>& values) {
    return evaluate(graph, std::vector{Tensor::vector(values)})[0].to_vector<float>();
  };
  EXPECT_THAT(run({1, 2}), testing::ElementsAre(2, 4));
  EXPECT_THAT(run({1, 2, 3}), testing::ElementsAre(3, 6, 9));
  EXPECT_THAT([&] { evaluate(graph, {}); }, Fails<InputError>("takes 1 inputs, not 0"));
}

TEST(Operation, ComputesOnlySmallConstantsDuringInference) {
  EXPECT_TRUE(op::relu(counting({kSmallTensor})).tensor());
  EXPECT_FALSE(op::relu(counting({kSmallTensor + 1})).tensor());
  EXPECT_FALSE(op::relu(input({1})).tensor());
}

TEST(Operation, ErrorsNameTheOperationAndItsInputs) {
  EXPECT_REFUSED(make_node("Add", {input({2}), input({3})}, {}, "skip"),
                 "Add 'skip': the shapes [2] and [3] do not broadcast (inputs: float32[2], "
                 "float32[3])");
  EXPECT_REFUSED(make_node("Nonsense", {}), "no operator 'Nonsense'");
  EXPECT_REFUSED(make_node("Concat", {input({1})}), "the attribute axis is missing");
  EXPECT_REFUSED(make_node("Softmax", {input({1})}, {{"axis", 0.0F}}), "wrong type");
  EXPECT_REFUSED(make_outputs(2, "Relu", {input({1})}), "1 outputs, not 2");
  EXPECT_REFUSED(op::tile(input({1 << 30}), {1 << 30}), "too large");
}

TEST(Operators, EachIsFoundByItsNameAndNeedsItsInputs) {
  ASSERT_FALSE(all_operators().empty());
  for (const Operator& op : all_operators()) {
    EXPECT_EQ(find_operator(op.name), &op);
    EXPECT_REFUSED(make_node(op.name, {}), "input 0 is missing");
  }
}

}  // namespace
}  // namespace tapetum::test
