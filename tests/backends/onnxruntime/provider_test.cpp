// Each test runs on every provider that works here. tests/full/test_onnxruntime.py supplies some.

#include <gmock/gmock.h>

#include <future>

#include "backends/onnxruntime/backend.h"
#include "base/device_memory.h"
#include "graph/evaluate.h"
#include "support/fused_samples.h"

namespace tapetum {

void PrintTo(const Route& route, std::ostream* out) { *out << route.provider; }

}  // namespace tapetum

namespace tapetum::ort {
namespace {

using namespace test;

class OnProvider : public testing::TestWithParam<Route> {
 protected:
  void SetUp() override {
    const std::string obstacle = backend_->obstacle(GetParam());
    if (!obstacle.empty()) GTEST_SKIP() << obstacle;
  }

  std::unique_ptr<Program> load(const Graph& graph, const SessionOptions& options = {}) const {
    return backend_->compile(backend_->prepare(graph), backend_->place(GetParam(), options),
                             options);
  }

  /// One product for each step, of a state [rows, size].
  static Graph recurrence(int64_t size, int steps) {
    const Value state = Value::input("state", DType::kFloat32, {Dim::symbol("rows"), size});
    const Value matrix = weight({size, size}, 1.0F / static_cast<float>(size));
    Value next = state;
    for (int step = 0; step < steps; ++step) next = op::add(next, op::linear(next, matrix));
    return {{state}, {{"next", next}, {"shown", op::relu(next)}}};
  }

  std::shared_ptr<const Backend> backend_ = make_backend();
  Workers workers_;
};

TEST_P(OnProvider, OurOwnOperatorsAreLowered) {
  for (const auto& [name, graph, data] : fused_samples()) {
    const std::vector<Tensor> outputs = load(graph)->run(data, workers_, nullptr);
    EXPECT_TRUE(close(outputs.front(), evaluate(graph, data).front(), 1e-4)) << name;
  }
}

TEST_P(OnProvider, StateStaysOnTheDeviceAndOutlivesItsProgram) {
  const Graph graph = recurrence(32, 1);
  auto program = load(graph, {.resident_outputs = {"next"}});
  Tensor state = random_tensor({3, 32});
  Tensor expected = state;
  for (int frame = 0; frame < 3; ++frame) {
    const std::vector<Tensor> outputs = program->run({&state, 1}, workers_, nullptr);
    EXPECT_TRUE(frame == 0 || !state.device_memory()->was_downloaded());
    state = outputs[0];
    expected = evaluate(graph, {&expected, 1}).front();
    ASSERT_NE(state.device_memory(), nullptr);
    EXPECT_EQ(outputs[1].device_memory(), nullptr);
  }
  program.reset();

  const Graph wider = recurrence(96, 1);
  const Tensor flat = state.reshaped({1, 96});
  const Tensor flat_expected = expected.reshaped({1, 96});
  EXPECT_TRUE(close(load(wider)->run({&flat, 1}, workers_, nullptr).front(),
                    evaluate(wider, {&flat_expected, 1}).front(), 1e-4));
  EXPECT_FALSE(state.device_memory()->was_downloaded());
  EXPECT_TRUE(close(state, expected, 1e-4));
}

TEST_P(OnProvider, ALongIntegerIsRightOrRefused) {
  const Value x = Value::input("x", DType::kInt64, {1});
  const auto program = load({{x}, {{"y", op::add(x, x)}}});
  const Tensor big = Tensor::vector<int64_t>({int64_t{1} << 40});
  try {
    EXPECT_EQ(*program->run({&big, 1}, workers_, nullptr)[0].data<int64_t>(), int64_t{1} << 41);
  } catch (const InferenceError& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("32 bits"));
  }
}

TEST_P(OnProvider, ThreadsShareAProgram) {
  const Graph graph = recurrence(32, 2);
  const auto program = load(graph, {.resident_outputs = {"next"}});
  std::vector<std::future<bool>> calls;
  for (int64_t rows = 1; rows <= 4; ++rows) {
    calls.push_back(std::async(std::launch::async, [&, x = random_tensor({rows, 32})] {
      const Tensor result = program->run({&x, 1}, workers_, nullptr).front();
      return static_cast<bool>(close(result, evaluate(graph, {&x, 1}).front(), 1e-4));
    }));
  }
  for (auto& call : calls) EXPECT_TRUE(call.get());
}

TEST_P(OnProvider, ACancelledRunLeavesTheProgramUsable) {
  const auto program = load(recurrence(32, 1));
  const Tensor x = random_tensor({2, 32});
  Cancellation cancellation;
  cancellation.request();
  EXPECT_THROW(program->run({&x, 1}, workers_.cancelled_by(&cancellation), nullptr), Cancelled);
  EXPECT_EQ(program->run({&x, 1}, workers_, nullptr).front().shape(), x.shape());
}

INSTANTIATE_TEST_SUITE_P(Installed, OnProvider,
                         testing::Values(Route{"cpu", "ort-cpu"}, Route{"cpu", "openvino"},
                                         Route{"gpu", "cuda"}, Route{"gpu", "webgpu"}),
                         [](const testing::TestParamInfo<Route>& given) {
                           return given.param.provider == "ort-cpu" ? "cpu" : given.param.provider;
                         });

TEST(OnnxRuntime, ExplainsAProviderThatIsNotHere) {
  const auto backend = make_backend();
  const Route absent = {"npu", "vitisai"};
  if (backend->obstacle(absent).empty()) GTEST_SKIP() << "this machine has that NPU";
  const Explanation explained = backend->explain(fused_samples().front().graph, absent, {});
  ASSERT_EQ(explained.nodes.size(), 2);
  EXPECT_EQ(explained.nodes[0].treatment, Treatment::kDevice);
  EXPECT_THAT(explained.nodes[0].reason, testing::HasSubstr("lowered to standard ONNX"));
}

}  // namespace
}  // namespace tapetum::ort
