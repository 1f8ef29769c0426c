#include "runtime/backends.h"

#include <gtest/gtest.h>

#include <cstring>

#include "base/device_memory.h"
#include "graph/evaluate.h"
#include "runtime/session.h"
#include "support/errors.h"
#include "support/graphs.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

struct Traffic {
  int uploads = 0;
  int downloads = 0;
  int runs = 0;
};

Traffic traffic;

struct SlateMemory final : DeviceMemory {
  explicit SlateMemory(Tensor held) : tensor(std::move(held)) {}

  void download(std::span<std::byte> to) const override {
    ++traffic.downloads;
    std::memcpy(to.data(), tensor.bytes(), to.size());
  }

  Tensor tensor;
};

struct SlateProgram final : Program {
  SlateProgram(Graph given, std::vector<std::string> kept)
      : graph(std::move(given)), resident(std::move(kept)) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs, const Workers& /*workers*/,
                          Trace* /*trace*/) const override {
    ++traffic.runs;
    std::vector<Tensor> operands;
    for (const Tensor& input : inputs) {
      const auto* memory = dynamic_cast<const SlateMemory*>(input.device_memory());
      traffic.uploads += memory == nullptr ? 1 : 0;
      operands.push_back(memory == nullptr ? input : memory->tensor.reshaped(input.shape()));
    }
    std::vector<Tensor> outputs = evaluate(graph, operands);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (std::count(resident.begin(), resident.end(), graph.outputs[i].name) == 0) continue;
      outputs[i] = Tensor::on_device(outputs[i].dtype(), outputs[i].shape(),
                                     std::make_shared<SlateMemory>(outputs[i]));
    }
    return outputs;
  }

  Graph graph;
  std::vector<std::string> resident;
};

/// A device that counts what crosses to it and back.
struct SlateBackend final : Backend {
  explicit SlateBackend(std::string lacking = "") : missing(std::move(lacking)) {}

  std::string name() const override { return "slate"; }
  std::vector<Route> routes() const override { return {{"slate", "wax"}, {"slate", "chalk"}}; }
  std::string obstacle(const Route& route) const override {
    return route.provider == "wax" ? "install some wax" : missing;
  }
  Placement place(const Route& route, const SessionOptions& /*options*/) const override {
    return {route.device, route.provider, Precision::kFp32, "stone", 1};
  }
  Precision fastest_precision(const Route& /*route*/, Precision /*narrowest*/) const override {
    return Precision::kFp16;
  }
  Graph prepare(Graph graph) const override { return graph; }
  std::unique_ptr<Program> compile(Graph graph, const Placement& /*placement*/,
                                   const SessionOptions& options) const override {
    return std::make_unique<SlateProgram>(std::move(graph), options.resident_outputs);
  }
  Explanation explain(const Graph& /*graph*/, const Route& /*route*/,
                      std::span<const Tensor> /*sample_inputs*/) const override {
    return {};
  }

  std::string missing;
};

class Backends : public testing::Test {
 protected:
  Backends() {
    register_backend(std::make_shared<SlateBackend>());
    traffic = {};
  }

  static Session doubler(const SessionOptions& options) {
    const Value x = Value::input("x", DType::kFloat32, {4});
    return Session({{x}, {{"y", op::add(x, x)}}}, options);
  }

  static auto placing(const SessionOptions& options) {
    return [options] { resolve_placement(options); };
  }

  const Tensor counting_ = Tensor::vector<float>({1, 2, 3, 4});
  const SessionOptions keeping_ = {.device = "slate", .resident_outputs = {"y"}};
};

TEST_F(Backends, ADeviceGetsItsFirstProviderThatWorks) {
  EXPECT_EQ(resolve_placement({.device = " Slate"}).provider, "chalk");
  EXPECT_EQ(resolve_placement({.provider = "ChalkExecutionProvider"}).device, "slate");
  EXPECT_EQ(resolve_placement({}).provider, "cpu");
  EXPECT_EQ(fastest_precision(Precision::kInt8, {.device = "slate"}), Precision::kFp16);
  const ScopedVariable device("TAPETUM_DEVICE", "slate");
  EXPECT_EQ(resolve_placement({}).provider, "chalk");
}

TEST_F(Backends, RefusalsSayWhatToDo) {
  EXPECT_THAT(placing({.provider = "wax"}), Fails<InputError>("'wax': install some wax"));
  EXPECT_THAT(placing({.device = "slate", .provider = "ink"}), Fails<InputError>("use wax, chalk"));
  EXPECT_THAT(placing({.device = "cpu", .provider = "chalk"}), Fails<InputError>("runs on slate"));
  EXPECT_THAT(placing({.device = "all"}), Fails<InputError>("no back end for device 'all'"));
  register_backend(std::make_shared<SlateBackend>("buy chalk"));
  EXPECT_THAT(placing({.device = "slate"}),
              Fails<InputError>("wax: install some wax\n  chalk: buy chalk"));
}

TEST_F(Backends, ResidentOutputsFeedTheNextRunWithoutCrossing) {
  const Session session = doubler(keeping_);
  Tensor value = counting_;
  for (int run = 0; run < 3; ++run) value = session.run({&value, 1}).front().reshaped({4});
  EXPECT_EQ(traffic.uploads, 1);
  EXPECT_EQ(traffic.downloads, 0);
  EXPECT_EQ(value.to_vector<int>(), (std::vector{8, 16, 24, 32}));
  EXPECT_EQ(value.rows(3, 4).data<float>()[0], 32);
  EXPECT_EQ(value.clone().device_memory(), nullptr);
  EXPECT_EQ(traffic.downloads, 1);
}

TEST_F(Backends, TheCpuReadsAnotherDevicesValues) {
  const std::vector<Tensor> resident = doubler(keeping_).run({&counting_, 1});
  EXPECT_EQ(doubler({}).run(resident).front().to_vector<int>(), (std::vector{4, 8, 12, 16}));
}

TEST_F(Backends, WhatIsHoistedStaysOnTheDevice) {
  const Value features = Value::input("features", DType::kFloat32, {4});
  const Value click = Value::input("click", DType::kFloat32, {4});
  const Session decoder({{features, click}, {{"y", op::add(op::mul(features, features), click)}}},
                        {.device = "slate", .steady_inputs = 1});
  const Session encoder = doubler(keeping_);
  const std::vector<Tensor> first = {encoder.run({&counting_, 1}).front(), counting_};
  const std::vector<Tensor> second = {encoder.run({first.data(), 1}).front(), counting_};
  traffic = {};
  decoder.run(first);
  EXPECT_EQ(decoder.run(first).front().to_vector<int>(), (std::vector{5, 18, 39, 68}));
  EXPECT_EQ(traffic.runs, 3);
  EXPECT_EQ(decoder.run(second).front().to_vector<int>(), (std::vector{17, 66, 147, 260}));
  EXPECT_EQ(traffic.uploads, 3);
  EXPECT_EQ(traffic.downloads, 0);
}

}  // namespace
}  // namespace tapetum::test
