#include "graph/helpers.h"

namespace tapetum::test {
namespace {

TEST(Arithmetic, BroadcastsBothWays) {
  const Value column = floats({2, 1}, {10, 20});
  const Value row = floats({3}, {1, 2, 4});
  EXPECT_TRUE(gives(op::add(column, row), {2, 3}, {11, 12, 14, 21, 22, 24}));
  EXPECT_TRUE(gives(op::sub(row, column), {2, 3}, {-9, -8, -6, -19, -18, -16}));
  EXPECT_TRUE(gives(op::div(column, row), {2, 3}, {10, 5, 2.5, 20, 10, 5}));
  EXPECT_TRUE(
      gives(op::mul(counting({2, 2, 2}), column), {2, 2, 2}, {0, 10, 40, 60, 40, 50, 120, 140}));
  EXPECT_TRUE(gives(op::add(op::scalar(1), op::scalar(2)), {}, {3}));
  EXPECT_TRUE(gives(op::add(zeros({0, 1}), row), {0, 3}, {}));
}

TEST(Arithmetic, KeepsTheElementType) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat64, DType::kInt8,
                            DType::kUInt16, DType::kInt32, DType::kUInt64}) {
    const Value x = op::cast(counting({4}), dtype);
    EXPECT_EQ(op::mul(x, x).dtype(), dtype);
    EXPECT_TRUE(gives(op::mul(x, x), {4}, {0, 1, 4, 9}));
  }
}

TEST(Arithmetic, IntegersWrapAndDivideTowardsZero) {
  const Value byte = op::cast(op::scalar(200), DType::kUInt8);
  EXPECT_TRUE(gives(op::add(byte, byte), {}, {144}));
  const Value quotient = op::div(op::ints({7, -7, INT64_MIN}), op::ints({2, 2, -1}));
  EXPECT_EQ(result_of(quotient).to_vector<int64_t>(), (Ints{3, -3, INT64_MIN}));
  EXPECT_REFUSED(op::div(op::ints({1}), op::ints({0})), "Div: an integer is divided by zero");
}

TEST(Arithmetic, BroadcastsSymbols) {
  const Dim n = Dim::symbol("n");
  EXPECT_EQ(shape_text(op::add(input({n, n, n, 4, n}), input({n, 1, 3, n, Dim::symbol("m")}))),
            "[n, n, 3, 4, ?]");
}

TEST(Arithmetic, RefusesMixedTypesAndBool) {
  EXPECT_REFUSED(op::add(input({1}), op::ints({1})), "must be float32, not int64");
  EXPECT_REFUSED(op::add(input({1}, DType::kBool), input({1}, DType::kBool)), "not bool");
}

TEST(Equal, ComparesValuesNotBits) {
  const Value same = op::equal(floats({3}, {0, kNan, 1}), floats({3}, {-0.0F, kNan, 2}));
  EXPECT_EQ(same.dtype(), DType::kBool);
  EXPECT_TRUE(gives(same, {3}, {1, 0, 0}));
  EXPECT_TRUE(gives(op::equal(same, op::cast(op::scalar(0), DType::kBool)), {3}, {0, 1, 1}));
}

TEST(Where, BroadcastsAllThree) {
  const Value condition = op::cast(floats({2, 1}, {1, 0}), DType::kBool);
  EXPECT_TRUE(gives(op::where(condition, counting({2}), op::scalar(9)), {2, 2}, {0, 1, 9, 9}));
  EXPECT_REFUSED(op::where(input({1}), input({1}), input({1})), "the condition must be bool");
}

TEST(Cast, ConvertsToKnownTypesOnly) {
  EXPECT_TRUE(gives(op::cast(floats({2}, {1.9F, -1.9F}), DType::kInt32), {2}, {1, -1}));
  for (const int64_t number : {0, 8, 257, -1}) {
    EXPECT_REFUSED(make_node("Cast", {input({1})}, {{"to", number}}), "not supported");
  }
}

TEST(Activations, MatchTabulatedValues) {
  const Value x = floats({3}, {-1, 0, 2});
  EXPECT_TRUE(gives(op::relu(x), {3}, {0, 0, 2}));
  EXPECT_TRUE(gives(op::sigmoid(x), {3}, {0.2689414, 0.5, 0.8807971}));
  EXPECT_TRUE(gives(op::sin(x), {3}, {-0.8414710, 0, 0.9092974}));
  EXPECT_TRUE(gives(op::cos(x), {3}, {0.5403023, 1, -0.4161468}));
  EXPECT_TRUE(gives(op::gelu(x), {3}, {-0.1586553, 0, 1.9544997}));
  EXPECT_TRUE(
      gives(make_node("Gelu", {x}, {{"approximate", "tanh"}}), {3}, {-0.1588080, 0, 1.9545977}));
}

TEST(Activations, SurviveExtremes) {
  EXPECT_TRUE(gives(op::sigmoid(floats({2}, {-kInfinity, 1e4F})), {2}, {0, 1}));
  EXPECT_TRUE(gives(op::relu(floats({1}, {kNan})), {1}, {kNan}));
  EXPECT_TRUE(gives(op::relu(op::ints({-3, 3})), {2}, {0, 3}));
}

TEST(Activations, RefuseBadArguments) {
  EXPECT_REFUSED(op::sin(op::ints({1})), "must be floating-point");
  EXPECT_REFUSED(make_node("Gelu", {input({1})}, {{"approximate", "fast"}}), "one of none, tanh");
}

}  // namespace
}  // namespace tapetum::test
