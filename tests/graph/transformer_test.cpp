#include <cmath>

#include "graph/helpers.h"
#include "graph/operators/fused.h"

namespace tapetum::test {
namespace {

const float kLog3 = std::log(3.0F);

Value random_value(const Shape& shape) { return Value::constant(random_tensor(shape)); }

TEST(MatMul, BroadcastsBatchesAndPromotesVectors) {
  const Value matrix = floats({2, 2}, {1, 2, 3, 4});
  const Value vector = floats({2}, {1, 10});
  EXPECT_TRUE(gives(op::matmul(matrix, counting({2, 3})), {2, 3}, {6, 9, 12, 12, 19, 26}));
  EXPECT_TRUE(gives(op::matmul(vector, matrix), {2}, {31, 42}));
  EXPECT_TRUE(gives(op::matmul(matrix, vector), {2}, {21, 43}));
  EXPECT_TRUE(gives(op::matmul(op::ints({1, -2}), op::ints({3, 4})), {}, {-5}));
  EXPECT_TRUE(
      gives(op::matmul(counting({2, 1, 1, 2}), counting({2, 2, 1})), {2, 2, 1, 1}, {1, 3, 3, 13}));
  EXPECT_TRUE(gives(op::matmul(zeros({1, 0}), zeros({0, 2})), {1, 2}, {0, 0}));
  EXPECT_EQ(shape_text(op::matmul(input({kN, 1, 4, 2}), input({3, 2, 5}))), "[n, 3, 4, 5]");
  EXPECT_REFUSED(op::matmul(matrix, input({3, 2})), "inner sizes differ: 2 and 3");
  EXPECT_REFUSED(op::matmul(op::scalar(1), matrix), "rank 1 or more");
}

TEST(Linear, MultipliesByTheTransposedWeight) {
  const Value x = floats({2, 2}, {1, 10, 2, 20});
  EXPECT_TRUE(gives(op::linear(x, counting({3, 2}), floats({3}, {1, 2, 3})), {2, 3},
                    {11, 34, 57, 21, 66, 111}));
  EXPECT_REFUSED(op::linear(x, zeros({2, 3})), "widths");
  EXPECT_REFUSED(op::linear(x, zeros({3, 2}), zeros({2})), "the bias");
  EXPECT_REFUSED(op::linear(op::cast(x, DType::kFloat16), zeros({3, 2})), "must be float32");
}

TEST(Linear, SumsInDouble) {
  EXPECT_TRUE(
      gives(op::linear(floats({3}, {1e9F, 1, -1e9F}), floats({1, 3}, {1, 1, 1})), {1}, {1}));
}

TEST(Softmax, NormalisesOneAxisWithoutOverflow) {
  const Value x = floats({2, 2}, {0, 1000, kLog3, 1000});
  EXPECT_TRUE(gives(op::softmax(x, 0), {2, 2}, {0.25, 0.5, 0.75, 0.5}));
  EXPECT_TRUE(gives(make_node("Softmax", {x}), {2, 2}, {0, 1, 0, 1}));
  EXPECT_REFUSED(op::softmax(x, 2), "no axis 2");
}

TEST(LayerNormalization, ScalesAndShiftsEachRow) {
  const Value x = floats({2, 2}, {0, 6, 7, 7});
  EXPECT_TRUE(gives(op::layer_norm(x, floats({2}, {5, 10}), floats({2}, {1, 2}), 16), {2, 2},
                    {-2, 8, 1, 2}));
  EXPECT_REFUSED(op::layer_norm(x, zeros({3}), {}, 1), "must broadcast to [2, 2]");
  EXPECT_REFUSED(op::layer_norm(x, zeros({2}), {}, kNan), "epsilon");
}

TEST(LayerNormalization, SpansTheLastAxesAndGivesItsStatistics) {
  const Value y =
      make_outputs(3, "LayerNormalization", {floats({1, 2, 2}, {1, 1, 5, 5}), op::scalar(1)},
                   {{"axis", 1}, {"epsilon", 0.0F}});
  EXPECT_TRUE(gives(y, {1, 2, 2}, {-1, -1, 1, 1}));
  EXPECT_TRUE(gives(y.sibling(1), {1, 1, 1}, {3}));
  EXPECT_TRUE(gives(y.sibling(2), {1, 1, 1}, {0.5}));
}

TEST(Attention, WeighsValuesHeadByHead) {
  const Value key = floats({1, 2, 2}, {0, 0, kLog3, kLog3});
  const Value value = floats({1, 2, 2}, {0, 0, 4, 40});
  EXPECT_TRUE(gives(op::attention(floats({2, 1, 2}, {1, -1, 0, 2}), key, value, {.heads = 2}),
                    {2, 1, 2}, {3, 10, 2, 36}));
}

TEST(Attention, ScalesByTheHeadWidthUnlessTold) {
  const Value x = input({kN, 3, 32});
  EXPECT_EQ(op::attention(x, x, x, {.heads = 2}).attributes().get<float>("scale"), 0.25F);
  EXPECT_EQ(op::attention(x, x, x, {.scale = 3}).attributes().get<float>("scale"), 3);
}

TEST(Attention, AddsTheMaskAndGivesZerosWhereAllIsMasked) {
  const Value mask = floats({3, 2}, {0, kLog3, 0, -kInfinity, -kInfinity, -kInfinity});
  EXPECT_TRUE(gives(
      op::attention(zeros({1, 3, 1}), zeros({1, 2, 1}), floats({1, 2, 1}, {4, 8}), {.mask = mask}),
      {1, 3, 1}, {7, 4, 0}));
}

TEST(Attention, AddsRelativePositionsFromTheUnscaledQuery) {
  // The four keys weigh 1, 2, 3 and 6.
  const op::AttentionOptions options{.scale = 5,
                                     .row_table = floats({1, 2, 1}, {0, kLog3}),
                                     .column_table = floats({1, 2, 1}, {0, std::log(2.0F)})};
  EXPECT_TRUE(gives(op::attention(floats({1, 1, 1, 1}, {1}), zeros({1, 2, 2, 1}),
                                  counting({1, 2, 2, 1}), options),
                    {1, 1, 1, 1}, {26.0 / 12}));
}

TEST(Attention, MatchesTheSameWrittenInStandardOperators) {
  const Value query = random_value({1, 2, 3, 8});
  const Value key = random_value({2, 5, 8});
  const Value value = random_value({2, 5, 6});
  const Value mask = random_value({2, 2, 1, 5});
  const auto by_head = [](const Value& x, int64_t width, const Ints& order) {
    return op::transpose(op::reshape(x, {0, -1, 2, width}), order);
  };
  const Value scores = op::matmul(by_head(query, 4, {0, 2, 1, 3}), by_head(key, 4, {0, 2, 3, 1}));
  const Value weights = op::softmax(op::add(op::mul(scores, op::scalar(0.5F)), mask), -1);
  const Value mixed = op::matmul(weights, by_head(value, 3, {0, 2, 1, 3}));
  EXPECT_TRUE(close(result_of(op::attention(query, key, value, {.heads = 2, .mask = mask})),
                    result_of(op::reshape(op::transpose(mixed, {0, 2, 1, 3}), {2, 2, 3, 6})),
                    1e-6));
}

Value windowed(std::vector<Value> inputs) {
  return make_node(
      fused::kAttention, std::move(inputs),
      {{"heads", 1}, {"scale", 1.0F}, {"query_window", Ints{1, 1}}, {"key_window", Ints{1, 2}}});
}

TEST(Attention, WindowsSeeOnlyTheirOwnKeysAndThePadding) {
  const Value query = floats({2, 1, 2, 1}, {1, 1, 0, 0});
  const Value key = zeros({1, 1, 3, 1});
  const Value value = floats({1, 1, 3, 1}, {2, 4, 8});
  EXPECT_TRUE(gives(windowed({query, key, value}), {2, 1, 2, 1}, {3, 4, 3, 4}));
  EXPECT_TRUE(
      gives(windowed({query, key, value, {}, {}, {}, floats({1}, {kLog3}), floats({1}, {40})}),
            {2, 1, 2, 1}, {3, 32, 3, 24}));
  EXPECT_TRUE(
      gives(windowed({query, key, value, {}, zeros({1, 1, 1}), floats({1, 2, 1}, {kLog3, 0})}),
            {2, 1, 2, 1}, {2.5, 6, 3, 4}));
}

TEST(Attention, RefusesInputsThatDoNotSuit) {
  const Value x = input({2, 3, 4});
  const Value image = input({1, 1, 2, 4});
  const Value table = zeros({1, 1, 4});
  EXPECT_REFUSED(op::attention(x, x, x, {.heads = 0}), "heads must be at least 1");
  EXPECT_REFUSED(op::attention(x, x, x, {.heads = 3}), "multiple of 3");
  EXPECT_REFUSED(op::attention(x, input({2, 3, 2}), x, {}), "widths differ");
  EXPECT_REFUSED(op::attention(x, x, input({2, 5, 4}), {}), "the key's tokens");
  EXPECT_REFUSED(op::attention(input({3, 3, 4}), x, x, {}), "do not broadcast");
  EXPECT_REFUSED(op::attention(x, x, x, {.mask = zeros({2, 3})}), "the mask");
  EXPECT_REFUSED(op::attention(image, image, image, {.row_table = table}), "both tables");
  EXPECT_REFUSED(op::attention(image, image, image, {.row_table = table, .column_table = table}),
                 "the column table");
  EXPECT_REFUSED(windowed({image, image, image}), "numbers of windows differ");
  EXPECT_REFUSED(windowed({image, image, image, zeros({1})}), "no mask");
}

}  // namespace
}  // namespace tapetum::test
