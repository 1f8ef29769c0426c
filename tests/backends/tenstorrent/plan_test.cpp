// What the plans compute is checked where TT-NN is: tests/tenstorrent.

#include <nlohmann/json.hpp>
#include <set>

#include "backends/tenstorrent/backend.h"
#include "backends/tenstorrent/card.h"
#include "backends/tenstorrent/options.h"
#include "base/json.h"
#include "graph/operators/sparse.h"
#include "support/errors.h"
#include "support/fused_samples.h"

namespace tapetum::test {
namespace {

using tenstorrent::Card;
using testing::ElementsAre;

/// Keeps what it is given, and answers with ones.
class NotingCard final : public Card {
 public:
  std::vector<Json> plans;
  std::vector<Datum> newest_inputs;
  std::vector<std::string> reports;
  int stored = 0;
  int captures = 0;

  Handle load(const std::string& plan, std::span<const Handle> /*constants*/) override {
    return std::make_shared<Json>(plans.emplace_back(Json::parse(plan)));
  }

  std::vector<Datum> run(const Handle& plan, std::span<const Datum> inputs) override {
    newest_inputs.assign(inputs.begin(), inputs.end());
    std::vector<Datum> outputs;
    for (const Json& output : (*static_cast<Json*>(plan.get()))["outputs"]) {
      const Shape shape = output["shape"];
      const Tensor ones = Tensor::from(shape, std::vector<float>(element_count(shape), 1));
      outputs.push_back(output["resident"] ? Datum{{}, std::make_shared<Tensor>(ones)}
                                           : Datum{ones});
    }
    return outputs;
  }

  Tensor read(const Handle& tensor) override { return *static_cast<Tensor*>(tensor.get()); }
  void capture() override { ++captures; }
  void report(const std::string& variant, int done, int total) override {
    reports.push_back(fmt::format("{}/{} {}", done, total, variant));
  }
  std::string describe() override { return "{}"; }

 private:
  Handle store(const Tensor& /*tensor*/, const tenstorrent::Form& /*form*/,
               bool /*on_host*/) override {
    return std::make_shared<int>(++stored);
  }
};

class OneCard final : public tenstorrent::Driver {
 public:
  explicit OneCard(std::shared_ptr<Card> card) : card_(std::move(card)) {}
  std::string obstacle() const override { return ""; }
  std::shared_ptr<Card> open(const SessionOptions& /*options*/) const override { return card_; }

 private:
  std::shared_ptr<Card> card_;
};

class Plans : public testing::Test {
 protected:
  std::unique_ptr<Program> compile(const Graph& graph) const {
    return backend->compile(backend->prepare(graph), backend->place(route, options), options);
  }

  static std::vector<Tensor> run(const Program& program, const std::vector<Tensor>& inputs) {
    return program.run(inputs, Workers(1), nullptr);
  }

  std::vector<std::string> functions() const {
    std::vector<std::string> names;
    for (const Json& call : card->plans.back()["calls"]) names.push_back(call["function"]);
    return names;
  }

  void use_two_buckets() {
    options = tenstorrent::with_buckets(options, {{"small", {{"x0", {32, 32}}, {"x1", {3, 32}}}},
                                                  {"large", {{"x0", {64, 32}}, {"x1", {3, 64}}}}});
  }

  const std::shared_ptr<NotingCard> card = std::make_shared<NotingCard>();
  const std::shared_ptr<const Backend> backend =
      tenstorrent::make_backend(std::make_shared<OneCard>(card));
  const Route route = backend->routes()[0];
  SessionOptions options = {.precision = Precision::kBf16, .threads = 1};
  const Value rows = Value::input("x0", DType::kFloat32, {Dim::symbol("n"), 32});
};

TEST_F(Plans, EveryTensorIsMadeBeforeItIsReadAndFreedAfter) {
  for (const auto& [name, graph, data] : fused_samples()) run(*compile(graph), data);
  ASSERT_GT(card->plans.size(), 8);
  for (const Json& plan : card->plans) {
    EXPECT_EQ(plan["version"], 1);
    std::set<int> alive;
    for (const Json& slot : plan["inputs"]) alive.insert(slot["slot"].get<int>());
    for (const Json& slot : plan["constants"]) alive.insert(slot["slot"].get<int>());
    std::set<int> lasting = alive;
    for (const Json& call : plan["calls"]) {
      const Json leaves = call.flatten();
      for (const auto& [path, leaf] : leaves.items()) {
        EXPECT_TRUE(!path.ends_with("/tensor") || alive.contains(leaf.get<int>())) << call;
      }
      alive.insert(call["result"]["slot"].get<int>());
      for (const int slot : call["frees"]) alive.erase(slot);
    }
    for (const Json& slot : plan["outputs"]) lasting.insert(slot["slot"].get<int>());
    EXPECT_EQ(alive, lasting);
  }
}

TEST_F(Plans, AnActivationJoinsItsProductAndThePrecisionSetsTheWeights) {
  const Graph graph{{rows}, {{"y", op::gelu(op::linear(rows, weight({64, 32})))}}};
  options.resident_outputs = {"y"};
  for (const auto& [precision, weights, fidelity] :
       {std::tuple(Precision::kInt8, "bfloat8_b", "HiFi2"),
        std::tuple(Precision::kBf16, "bfloat16", "HiFi2"),
        std::tuple(Precision::kFp32, "float32", "HiFi4")}) {
    options.precision = precision;
    run(*compile(graph), {random_tensor({40, 32})});
    EXPECT_THAT(functions(), ElementsAre("linear"));
    const Json& keywords = card->plans.back()["calls"][0]["keywords"];
    EXPECT_EQ(keywords["activation"], "gelu");
    EXPECT_THAT(keywords.dump(), testing::HasSubstr(fidelity));
    EXPECT_EQ(card->plans.back()["constants"][0]["dtype"], weights);
  }
}

TEST_F(Plans, AResidentOutputFeedsTheNextRunWhereItLies) {
  options.resident_outputs = {"y"};
  const auto program = compile({{rows}, {{"y", op::linear(rows, weight({32, 32}))}}});
  const Tensor first = run(*program, {random_tensor({40, 32})})[0];
  run(*program, {first});
  EXPECT_TRUE(card->newest_inputs[0].on_card);
  EXPECT_FALSE(card->newest_inputs[0].on_host);
  EXPECT_EQ(first.data<float>()[40 * 32 - 1], 1);
}

TEST_F(Plans, BucketsShareWeightsAndPointAbsentNeighboursAtZeros) {
  const Value table = Value::input("x1", DType::kInt32, {3, rows.dim(0)});
  use_two_buckets();
  const auto program = compile(
      {{rows, table}, {{"y", make_node(sparse::kConv, {rows, weight({8, 3, 32}), {}, table})}}});
  backend->warm_up(nullptr);
  EXPECT_THAT(card->reports, ElementsAre("1/2 small", "2/2 large"));
  EXPECT_EQ(card->captures, 1);
  EXPECT_EQ(card->stored, 1);

  const Tensor pairs = Tensor::from<int32_t>({3, 2}, {-1, 0, 0, 1, 1, -1});
  EXPECT_EQ(run(*program, {random_tensor({2, 32}), pairs})[0].shape(), (Shape{2, 8}));
  Ints listed = card->newest_inputs[1].on_host.to_vector<int64_t>();
  EXPECT_EQ(listed.size(), 32 * 3);
  listed.resize(6);
  EXPECT_THAT(listed, ElementsAre(32, 0, 1, 0, 1, 32));
  run(*program, {random_tensor({33, 32}), Tensor::zeros(DType::kInt32, {3, 33})});
  EXPECT_EQ(card->newest_inputs[0].on_host.dim(0), 64);
  EXPECT_EQ(card->plans.size(), 2);
}

TEST_F(Plans, WhatWouldMixPaddingInRunsOnTheHostAtTrueSizes) {
  use_two_buckets();
  const Value sum = make_node("ReduceSum", {op::linear(rows, weight({1, 32}))});
  EXPECT_EQ(*run(*compile({{rows}, {{"y", sum}}}), {random_tensor({5, 32})})[0].data<float>(), 5);
}

TEST_F(Plans, AnExplanationGivesReasonsAndShares) {
  Sample sample;
  const Value x = op::linear(sample.random({1, 4, 4, 8}), weight({8, 8}));
  const Value grouped = make_node("Conv", {x, weight({4, 1, 1, 1})}, {{"group", int64_t{4}}});
  const Explanation explained =
      tenstorrent::make_backend()->explain(sample.graph({grouped}), route, {});
  EXPECT_EQ(explained.device_flops, 2 * 16 * 8 * 8);
  EXPECT_EQ(explained.host_flops, 2 * 16 * 8);
  EXPECT_EQ(explained.nodes.back().treatment, Treatment::kHost);
  EXPECT_EQ(explained.nodes.back().reason, "it has no lowering to TT-NN");
}

TEST_F(Plans, ABadOptionOrAMissingDriverIsNamed) {
  options.device_options["dispatch"] = "tensix";
  EXPECT_THAT([&] { backend->place(route, options); },
              Fails<InputError>("dispatch must be eth or worker or auto; got 'tensix'"));
  options.device_options = {{"device-id", "1"}};
  EXPECT_THAT([&] { backend->place(route, options); },
              Fails<InputError>("no option 'device-id'; it has device_id"));
  EXPECT_THAT(tenstorrent::make_backend()->obstacle(route),
              testing::HasSubstr("tapetum[tenstorrent]"));
}

}  // namespace
}  // namespace tapetum::test
