#include "graph/helpers.h"

namespace tapetum::test {
namespace {

Value stepped(const Value& x, int64_t start, int64_t end, int64_t step) {
  return make_node("Slice", {x, op::ints({start}), op::ints({end}), {}, op::ints({step})});
}

Value reshape_to(const std::vector<Value>& sizes, const Value& x) {
  return make_node("Reshape", {x, op::concat(sizes, 0)});
}

TEST(Reshape, CopiesZerosAndInfersMinusOne) {
  EXPECT_TRUE(gives(op::reshape(counting({2, 1, 2}), {0, -1}), {2, 2}, {0, 1, 2, 3}));
  EXPECT_TRUE(gives(make_node("Identity", {counting({2})}), {2}, {0, 1}));
  EXPECT_EQ(shape_text(op::reshape(input({kN, 4, 6}), {-1, 8})), "[3*n, 8]");
  EXPECT_EQ(shape_text(op::reshape(input({kN, 4, 6}), {0, -1})), "[n, 24]");
  const Value empty = make_node("Reshape", {input({0, 3}), op::ints({3, 0})}, {{"allowzero", 1}});
  EXPECT_EQ(shape_text(empty), "[3, 0]");
}

TEST(Reshape, RefusesImpossibleShapes) {
  const Value x = input({2, 3});
  EXPECT_REFUSED(op::reshape(x, {4}), "does not hold 6 elements");
  EXPECT_REFUSED(op::reshape(x, {4, -1}), "multiple of 4");
  EXPECT_REFUSED(op::reshape(x, {-1, -1}), "only one");
  EXPECT_REFUSED(op::reshape(x, {-2, -3}), "at least -1");
  EXPECT_REFUSED(op::reshape(x, {2, 3, 0}), "no axis 2");
  EXPECT_FALSE(make_node("Reshape", {x, input({kN}, DType::kInt64)}).info().has_rank);
}

TEST(Squeeze, AndUnsqueezeChangeAxesOfSizeOne) {
  EXPECT_TRUE(gives(make_node("Squeeze", {counting({1, 2, 1})}), {2}, {0, 1}));
  EXPECT_EQ(shape_text(op::squeeze(input({1, kN, 1}), -1)), "[1, n]");
  EXPECT_EQ(shape_text(make_node("Unsqueeze", {input({kN, 3}), op::ints({-1, 1})})),
            "[n, 1, 3, 1]");
  EXPECT_REFUSED(op::squeeze(input({2}), 0), "not of size 1");
  EXPECT_FALSE(make_node("Squeeze", {input({kN})}).info().has_rank);
  EXPECT_REFUSED(make_node("Unsqueeze", {input({2}), op::ints({0, -3})}), "named twice");
}

TEST(Transpose, PermutesElementsOfEverySize) {
  for (const DType dtype : {DType::kUInt8, DType::kFloat16, DType::kFloat32, DType::kInt64}) {
    EXPECT_TRUE(gives(op::transpose(op::cast(counting({2, 2, 2}), dtype), {2, 0, 1}), {2, 2, 2},
                      {0, 2, 4, 6, 1, 3, 5, 7}));
  }
  EXPECT_TRUE(
      gives(op::transpose(counting({2, 2, 2}), {1, 0, 2}), {2, 2, 2}, {0, 1, 4, 5, 2, 3, 6, 7}));
  EXPECT_TRUE(gives(make_node("Transpose", {counting({2, 3})}), {3, 2}, {0, 3, 1, 4, 2, 5}));
  EXPECT_REFUSED(op::transpose(input({2, 2}), {0, 0}), "each of the 2 axes once");
}

TEST(Concat, JoinsAlongAnAxis) {
  EXPECT_TRUE(gives(op::concat({counting({2, 2}), zeros({2, 0}), floats({2, 1}, {8, 9})}, -1),
                    {2, 3}, {0, 1, 8, 2, 3, 9}));
  EXPECT_EQ(shape_text(op::concat({input({kN, kN}), input({1, 3})}, 0)), "[n + 1, 3]");
  EXPECT_REFUSED(op::concat({input({1, 2}), input({1, 3})}, 0), "differ: 2 and 3");
  EXPECT_REFUSED(op::concat({input({1}), input({1, 1})}, 0), "rank 1");
  EXPECT_REFUSED(op::concat({input({1}), op::ints({1})}, 0), "float32");
}

TEST(Split, CutsByCountOrBySizes) {
  EXPECT_TRUE(gives(op::split(counting({2, 4}), 2, 1)[1], {2, 2}, {2, 3, 6, 7}));
  const Value uneven = make_outputs(3, "Split", {counting({5})}, {{"num_outputs", 3}});
  EXPECT_TRUE(gives(uneven.sibling(2), {1}, {4}));
  const Value sized = make_outputs(3, "Split", {counting({3}), op::ints({1, 0, 2})});
  EXPECT_TRUE(gives(sized.sibling(2), {2}, {1, 2}));
  EXPECT_EQ(shape_text(op::split(input({kN * 6}), 3, 0)[2]), "[2*n]");
}

TEST(Split, RefusesPartsThatDoNotFit) {
  EXPECT_REFUSED(op::split(input({5}), 2, 0), "multiple of 2");
  EXPECT_REFUSED(op::split(input({5}), 0, 0), "at least 1");
  EXPECT_REFUSED(make_outputs(2, "Split", {input({3}), op::ints({1, 1})}), "differ: 2 and 3");
  EXPECT_REFUSED(make_outputs(2, "Split", {input({3}), op::ints({4, -1})}), "at least 0");
  EXPECT_REFUSED(make_outputs(2, "Split", {input({4})}), "either");
}

TEST(Slice, ClampsBoundsAndStepsBothWays) {
  const Value x = counting({5});
  EXPECT_TRUE(gives(op::slice(counting({2, 3}), -1, -2, 100), {2, 2}, {1, 2, 4, 5}));
  EXPECT_TRUE(gives(stepped(x, INT64_MIN, INT64_MAX, 2), {3}, {0, 2, 4}));
  EXPECT_TRUE(gives(stepped(x, INT64_MAX, INT64_MIN, -2), {3}, {4, 2, 0}));
  EXPECT_TRUE(gives(stepped(x, -2, 0, -1), {3}, {3, 2, 1}));
  EXPECT_TRUE(gives(stepped(x, 1, 5, INT64_MAX), {1}, {1}));
  EXPECT_TRUE(gives(stepped(x, 3, 1, 1), {0}, {}));
  EXPECT_TRUE(gives(stepped(zeros({0}), -1, INT64_MIN, -1), {0}, {}));
}

TEST(Slice, KeepsWhatItCanOfSymbols) {
  EXPECT_EQ(shape_text(op::slice(input({kN + 5, 4}), 0, 1, 4)), "[3, 4]");
  EXPECT_EQ(shape_text(op::slice(input({kN + 5}), 0, 1, INT64_MAX)), "[n + 4]");
  EXPECT_EQ(shape_text(stepped(input({kN}), INT64_MAX, INT64_MIN, -1)), "[n]");
  EXPECT_EQ(shape_text(op::slice(input({kN}), 0, 0, 3)), "[min(3, n)]");
}

TEST(Slice, RefusesBadLists) {
  EXPECT_REFUSED(stepped(input({2}), 0, 2, 0), "a step is 0");
  EXPECT_REFUSED(op::slice(input({2}), 1, 0, 1), "no axis 1");
  EXPECT_REFUSED(make_node("Slice", {input({2, 2}), op::ints({0, 0}), op::ints({1})}), "lengths");
}

TEST(Gather, PutsTheIndicesShapeInPlaceOfTheAxis) {
  const Value x = counting({2, 3});
  const Value indices = Value::constant(Tensor::from<int32_t>({2, 1}, {-1, 0}));
  EXPECT_TRUE(gives(op::gather(x, indices, 1), {2, 2, 1}, {2, 0, 5, 3}));
  EXPECT_TRUE(gives(op::gather(x, Value::constant(Tensor::scalar<int64_t>(1)), 0), {3}, {3, 4, 5}));
  EXPECT_REFUSED(op::gather(x, input({1}), 0), "int32 or int64");
}

TEST(Gather, ChecksIndicesWhenItRuns) {
  for (const int64_t index : {2, -3}) {
    const Value rows = op::gather(zeros({2, 100}), op::ints({index}), 0);
    EXPECT_THAT([&] { result_of(rows); }, Fails<InferenceError>("out of range for a size of 2"));
  }
}

TEST(Expand, BroadcastsBothWays) {
  EXPECT_TRUE(gives(op::expand(counting({2, 1}), op::ints({2, 1, 2})), {2, 2, 2},
                    {0, 0, 1, 1, 0, 0, 1, 1}));
  EXPECT_REFUSED(op::expand(input({2}), op::ints({3})), "do not broadcast");
  EXPECT_REFUSED(op::expand(input({1}), op::ints({-1})), "at least 0");
}

TEST(Tile, RepeatsWholeAxes) {
  EXPECT_TRUE(gives(op::tile(counting({2, 2}), {1, 2}), {2, 4}, {0, 1, 0, 1, 2, 3, 2, 3}));
  EXPECT_TRUE(gives(op::tile(counting({2, 1}), {2, 2}), {4, 2}, {0, 0, 1, 1, 0, 0, 1, 1}));
  EXPECT_EQ(shape_text(op::tile(input({kN, 2}), {3, 0})), "[3*n, 0]");
  EXPECT_REFUSED(op::tile(input({2, 2}), {2}), "the repeats must have the shape [2]");
}

TEST(Shape, IsConstantWhereTheChosenSizesAreNumbers) {
  const Value x = input({kN, 3, 4});
  EXPECT_EQ(op::shape_of(x, -2, 99).tensor().to_vector<int64_t>(), (Ints{3, 4}));
  EXPECT_FALSE(op::shape_of(x, 0, 2).tensor());
  EXPECT_EQ(op::gather(op::shape_of(x, 0, 3), op::ints({2}), 0).tensor().to_vector<int64_t>(),
            Ints{4});
  EXPECT_TRUE(gives(op::shape_of(zeros({2, 3}), 1, 0), {0}, {}));
}

TEST(ShapeContents, ReachTheOperatorsThatReadSizes) {
  const Value n = op::shape_of(input({kN, 7}), 0, 1);
  EXPECT_EQ(shape_text(op::expand(input({1, 5, 8}), op::concat({n, op::ints({1, 1})}, 0))),
            "[n, 5, 8]");
  EXPECT_EQ(shape_text(reshape_to({n, op::ints({-1})}, input({kN * 2, 3}))), "[n, 6]");
  EXPECT_EQ(shape_text(make_node("Tile", {input({2}), n})), "[2*n]");
  EXPECT_EQ(shape_text(make_node("Slice", {input({kN + 9}), op::ints({0}), n})), "[n]");
  EXPECT_EQ(shape_text(make_node("Resize", {input({3}), {}, {}, n})), "[n]");
}

TEST(ShapeContents, SurviveArithmeticAndMovement) {
  const Value sizes = op::shape_of(input({7, kN}), 0, 2);
  const Value n = op::unsqueeze(op::squeeze(op::slice(sizes, 0, 1, 2), 0), 0);
  const Value same = make_node("Identity", {op::reshape(op::cast(n, DType::kInt64), {-1})});
  const Value sum = op::add(op::div(op::mul(same, op::ints({4, 6})), op::ints({2})), op::ints({3}));
  EXPECT_EQ(op::sub(sum, op::gather(sizes, op::ints({1, 0}), 0)).info().elements,
            (Dims{kN + 3, kN * 3 - 4}));
  // Div rounds towards zero, so a quotient that may be negative is not floor_div's.
  EXPECT_EQ(op::div(op::sub(n, op::ints({3})), op::ints({2})).info().elements, std::nullopt);
}

TEST(ShapeContents, WhenUnknownGiveTheRankAlone) {
  const Value x = input({1, 3});
  const Value one = input({1}, DType::kInt64);
  const Value two = input({2}, DType::kInt64);
  EXPECT_EQ(shape_text(make_node("Reshape", {x, two})), "[?, ?]");
  EXPECT_EQ(shape_text(op::expand(x, two)), "[?, 3]");
  EXPECT_EQ(shape_text(make_node("Tile", {x, two})), "[?, ?]");
  EXPECT_EQ(shape_text(make_node("Squeeze", {x, one})), "[?]");
  EXPECT_EQ(shape_text(make_node("Unsqueeze", {x, one})), "[?, ?, ?]");
  EXPECT_EQ(shape_text(make_node("Slice", {x, one, one})), "[?, 3]");
  EXPECT_EQ(shape_text(make_node("Slice", {x, one, one, one})), "[?, ?]");
  EXPECT_EQ(shape_text(make_outputs(2, "Split", {x, two})), "[?, 3]");
}

}  // namespace
}  // namespace tapetum::test
