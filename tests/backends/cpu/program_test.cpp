#include <thread>

#include "fixture.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

using CpuProgram = CpuTest;

TEST_F(CpuProgram, RunsAtAHundredRowCountsWithoutItsGraphOrWeights) {
  Tensor matrix = random_tensor({72, 24}, 0.3F);
  const Value scale = weight({24});
  const Value x = input(random_tensor({1, 1, 24}), {1, Dim::symbol("rows"), 24});
  const auto build = [&](const Tensor& weights) {
    const Value normed = op::layer_norm(x, scale, {}, 1e-5F);
    const auto qkv = op::split(op::gelu(op::linear(normed, Value::constant(weights))), 3, -1);
    return graph({op::add(x, op::attention(qkv[0], qkv[1], qkv[2], {.heads = 2}))});
  };
  const Graph original = build(matrix.clone());
  const auto program = cpu::compile(build(matrix), {cpu::default_isa()}, Workers(2));
  // Packing again would read these.
  std::fill_n(matrix.mutable_data<float>(), matrix.count(), 0.0F);

  for (int64_t i = 0; i < 100; ++i) {
    const std::vector given = {random_tensor({1, i * 37 % 101, 24})};
    ASSERT_TRUE(close(program->run(given, Workers(2), nullptr)[0], evaluate(original, given)[0],
                      kTolerance));
  }
}

TEST_F(CpuProgram, SizesMayFollowFromOtherSizes) {
  const Value x = input(random_tensor({5, 3}), {Dim::symbol("rows"), 3});
  const Value shape = op::concat({op::shape_of(op::relu(x), 0, 1), op::ints({40})}, 0);
  EXPECT_EQ(check({op::expand(weight({1, 40}), shape), shape}), Names{"Expand"});
}

TEST_F(CpuProgram, SizesMayDependOnData) {
  const Value early = op::gelu(random({6, 20}));
  const Value shape = op::mul(input(Tensor::vector<int64_t>({5, 6})), op::ints({2}));
  const Value reshaped = op::softmax(op::reshape(early, {120}), -1);
  check({op::relu(make_node("Reshape", {reshaped, shape})), op::sigmoid(early)});
}

TEST_F(CpuProgram, SizesMayDependOnLargeFloatingPointData) {
  const Value sparse = op::relu(random({30, 20}));
  const Value places = op::transpose(make_node("NonZero", {sparse}), {1, 0});
  const Value positive = make_node("GatherND", {sparse, places});
  const Value survivors =
      make_node("NonMaxSuppression", {random({1, 100, 4}), random({1, 2, 100}), op::ints({50})});
  check({op::sigmoid(positive), make_node("Unique", {op::reshape(sparse, {-1})}), survivors});
}

TEST_F(CpuProgram, ComputesFloatsThatOnlySetASize) {
  const Value limit = op::add(input(Tensor::scalar(4.0F)), op::scalar(3));
  check({op::shape_of(make_node("Range", {op::scalar(0), limit, op::scalar(1)}), 0, 1)});
}

TEST_F(CpuProgram, OutputsMayBeInputsOrConstants) {
  const Value x = random({4, 30});
  check({x, op::reshape(x, {120}), weight({100})}, 0);
}

TEST_F(CpuProgram, OutputsSurviveLaterAndConcurrentRuns) {
  const Graph built = graph({op::linear(op::softmax(random({300, 16}), 0), weight({9, 16}))});
  const auto program = cpu::compile(built, {cpu::default_isa()}, Workers(1));
  std::vector<std::vector<Tensor>> given(8);
  std::vector<Tensor> results(given.size());
  std::vector<std::thread> threads;
  for (size_t i = 0; i < given.size(); ++i) {
    given[i] = {random_tensor({300, 16})};
    threads.emplace_back([&, i] { results[i] = program->run(given[i], Workers(2), nullptr)[0]; });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t i = 0; i < given.size(); ++i)
    EXPECT_TRUE(close(results[i], evaluate(built, given[i])[0], kTolerance));
}

TEST_F(CpuProgram, RefusesARunLargerThanMemory) {
  const Value shape = input(Tensor::vector<int64_t>({1 << 22, 1 << 22}));
  const auto program =
      cpu::compile(graph({op::expand(op::scalar(1), shape)}), {cpu::default_isa()}, Workers(1));
  EXPECT_THAT([&] { program->run(data, Workers(1), nullptr); }, Fails<InferenceError>("of memory"));
}

TEST(Isa, NeonIsTheDefaultOnArmAndRefusedElsewhere) {
  const ScopedVariable forced("TAPETUM_ISA", "neon");
#if defined(__aarch64__)
  EXPECT_EQ(cpu::default_isa(), cpu::Isa::kNeon);
  EXPECT_EQ(cpu::supported_isas(), (std::vector{cpu::Isa::kPortable, cpu::Isa::kNeon}));
#else
  EXPECT_THAT(cpu::default_isa, Fails<InputError>("runs only portable"));
#endif
}

TEST(Isa, CanBeForced) {
  const ScopedVariable forced("TAPETUM_ISA", "Portable");
  EXPECT_EQ(cpu::default_isa(), cpu::Isa::kPortable);
  const ScopedVariable unknown("TAPETUM_ISA", "mmx");
  EXPECT_THAT(cpu::default_isa, Fails<InputError>("runs only portable"));
}

}  // namespace
}  // namespace tapetum::test
