#include <cmath>

#include "fixture.h"
#include "graph/operators/fused.h"

namespace tapetum::test {
namespace {

using Product = CpuTest;

TEST_F(Product, LinearAtOddSizes) {
  for (const int64_t rows : {1, 7, 8, 13, 70, 201}) {
    for (const int64_t depth : {1, 5, 33}) {
      for (const int64_t columns : {1, 15, 16, 33, 48, 101}) {
        EXPECT_EQ(check({linear(random({rows, depth}), columns, rows % 2 == 0)}), Names{"Linear"});
      }
    }
  }
}

TEST_F(Product, DeepLinearWithEveryEpilogue) {
  for (const auto activation : {op::relu, op::gelu, op::sigmoid}) {
    const Value residual = random({19, 53});
    EXPECT_EQ(check({op::add(residual, activation(linear(random({19, 1601}), 53)))}).size(), 1);
  }
}

TEST_F(Product, KeepsAnIntermediateThatIsAlsoAnOutput) {
  const Value hidden = linear(random({9, 6}), 10);
  EXPECT_EQ(check({op::gelu(hidden), hidden}), (Names{"Linear", "Gelu"}));
}

TEST_F(Product, TransformerBlockIsOnePipeline) {
  for (const int64_t rows : {5, 300}) {
    const Value x = random({2, rows, 32});
    const Value mixed = op::add(x, linear(random({2, rows, 32}), 32));
    const Value normed =
        op::reshape(op::layer_norm(mixed, weight({32}), weight({32}), 1e-6F), {-1, 32});
    const Value y =
        op::add(op::reshape(mixed, {-1, 32}), linear(op::gelu(linear(normed, 256)), 32));
    EXPECT_EQ(check({y}), (Names{"Linear+Add", "LayerNormalization", "Linear+Gelu", "Linear+Add"}));
  }
}

TEST_F(Product, AddsTwoProducts) {
  const Value hidden = op::relu(random({11, 6}));
  const Value twice = linear(hidden, 7);
  check({op::add(linear(hidden, 7), linear(hidden, 7)), op::add(twice, twice)});
}

TEST_F(Product, Convolutions) {
  struct Case {
    Ints kernel, strides, pads, dilations;
  };
  for (const Case& c :
       {Case{{3, 3}, {1, 1}, {1, 1, 1, 1}, {1, 1}}, Case{{7, 7}, {4, 4}, {3, 3, 3, 3}, {1, 1}},
        Case{{4, 4}, {4, 4}, {0, 0, 0, 0}, {1, 1}}, Case{{2, 3}, {1, 2}, {0, 4, 3, 1}, {3, 2}}}) {
    const Value y =
        make_node(fused::kConv,
                  {random({2, 13, 18, 3}), weight({21, c.kernel[0], c.kernel[1], 3}), weight({21})},
                  {{"strides", c.strides}, {"pads", c.pads}, {"dilations", c.dilations}});
    EXPECT_EQ(check({op::relu(y)}), (Names{"Patches", "Conv+Relu"}));
  }
}

TEST_F(Product, MatMulBroadcastsItsBatch) {
  check({op::matmul(random({2, 1, 9, 20}), random({3, 20, 35}))});
  check({op::matmul(random({250, 3}), random({3, 1100}))});
  check({op::matmul(random({4, 1, 1}), random({4, 1, 1}))});
  check({op::matmul(random({3, 0}), random({0, 5}))});
}

TEST_F(Product, MatMulAbsorbsATranspose) {
  EXPECT_EQ(
      check({op::matmul(random({2, 4, 32}), op::transpose(random({2, 1500, 32}), {0, 2, 1}))}),
      Names{"MatMul"});
}

}  // namespace
}  // namespace tapetum::test
