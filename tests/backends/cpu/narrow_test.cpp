#include <cmath>
#include <limits>

#include "fixture.h"
#include "graph/operators/fused.h"
#include "support/errors.h"

namespace tapetum::test {
namespace {

// With inputs in [-1, 1] and weights scaled to match, results have a deviation of 1/3. bf16 rounds
// each side by 0.16% and int8 by about 0.7%; these allow six deviations of the resulting error.
constexpr double kBf16Tolerance = 5e-3;
constexpr double kInt8Tolerance = 2.2e-2;
// Values and weights are each rounded by up to 0.4%, and with one key nothing averages out.
constexpr double kAttentionTolerance = 8e-3;

class Bf16 : public CpuTest {
  void SetUp() override {
    if (!cpu::can_multiply(cpu::supported_isas().back(), cpu::Format::kBf16))
      GTEST_SKIP() << "this processor has no AVX-512 BF16";
    precision = Precision::kBf16;
  }
};

class Int8 : public CpuTest {
  void SetUp() override { precision = Precision::kInt8; }
};

TEST_F(Bf16, LinearAtOddSizes) {
  for (const int64_t depth : {32, 33, 47, 147, 1601}) {
    for (const auto& [rows, columns] : {std::pair{1, 32}, {13, 49}, {49, 64}, {200, 101}}) {
      const Value y =
          op::add(op::gelu(linear(random({rows, depth}), columns)), random({rows, columns}));
      EXPECT_EQ(check({y}, kBf16Tolerance), (Names{"To bf16", "Linear+Gelu+Add bf16"}));
    }
  }
}

TEST_F(Bf16, ProductsOfTheSameRowsConvertThemOnce) {
  const Value x = op::relu(random({20, 40}));
  EXPECT_EQ(check({linear(x, 40), linear(x, 33), linear(x, 4)}, kBf16Tolerance),
            (Names{"Relu", "To bf16", "Linear bf16", "Linear bf16", "Linear"}));
}

TEST_F(Bf16, Attention) {
  for (const int64_t width : {1, 14, 33, 96}) {
    for (const auto& [queries, keys] : {std::pair{1, 1}, {7, 301}, {50, 129}, {100, 8}}) {
      check({op::attention(random({2, queries, 2 * width}), random({2, keys, 2 * width}),
                           random({2, keys, 2 * width}),
                           {.heads = 2, .mask = random({queries, keys}, 3)})},
            kAttentionTolerance);
    }
  }
  const Shape shape = {1, 9, 15, 28};
  check({op::attention(
            random(shape), random(shape), random(shape),
            {.heads = 2, .row_table = weight({9, 9, 14}), .column_table = weight({15, 15, 14})})},
        kAttentionTolerance);
}

TEST_F(Bf16, AttentionWithSharedKeysAndValuesOfAnotherWidth) {
  check({op::attention(random({1, 500, 128}), random({1, 260, 128}), random({1, 260, 100}),
                       {.heads = 2})},
        kAttentionTolerance);
}

TEST_F(Bf16, AttentionWithASeparableMask) {
  Tensor by_row = random_tensor({2, 3, 21, 19, 1}, 3);
  by_row.mutable_data<float>()[5] = -std::numeric_limits<float>::infinity();
  const Value sum = op::add(random({2, 3, 21, 1, 9}, 3), input(by_row));
  EXPECT_EQ(check({op::attention(random({2, 21, 12}), random({2, 171, 12}), random({2, 171, 12}),
                                 {.heads = 3, .mask = op::reshape(sum, {0, 0, 0, -1})})},
                  kAttentionTolerance),
            Names{"Attention bf16"});
}

TEST_F(Int8, LinearAtOddSizes) {
  for (const int64_t depth : {96, 97, 168, 3073}) {
    for (const auto& [rows, columns] : {std::pair{1, 96}, {13, 97}, {50, 113}, {140, 130}}) {
      const Value y =
          op::add(op::gelu(linear(random({rows, depth}), columns)), random({rows, columns}));
      EXPECT_EQ(check({y}, kInt8Tolerance), (Names{"To int8", "Linear+Gelu+Add int8"}));
    }
  }
}

TEST_F(Int8, OneHugeChannelDoesNotDrownTheRest) {
  // Unrotated, steps of 30 / 127 would leave errors of up to 0.15.
  Tensor x = random_tensor({40, 128});
  Tensor matrix = random_tensor({96, 128}, 0.09F);
  for (int row = 0; row < 40; ++row) x.mutable_data<float>()[row * 128 + 5] = 30;
  for (int row = 0; row < 96; ++row) matrix.mutable_data<float>()[row * 128 + 5] = 0;
  check({op::linear(input(x), Value::constant(matrix))}, 0.065);
}

TEST_F(Int8, ZerosStayZeroAndNaNStaysNaN) {
  Tensor x = Tensor::zeros(DType::kFloat32, {3, 100});
  x.mutable_data<float>()[170] = std::numeric_limits<float>::quiet_NaN();
  check({linear(input(x), 96)}, 0);
}

TEST(Target, RefusesBf16WithoutItsInstructions) {
  EXPECT_THAT([] { cpu::target_for(cpu::Isa::kAvx2, Precision::kBf16); },
              Fails<InputError>("needs AVX-512 BF16"));
}

}  // namespace
}  // namespace tapetum::test
