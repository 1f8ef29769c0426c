#include "graph/helpers.h"

namespace tapetum::test {
namespace {

const Dim kBatch = Dim::symbol("n");

Value number(int64_t value) { return Value::constant(Tensor::scalar(value)); }

/// [n, 3, 8]
Value sizes() { return op::shape_of(input({kBatch, 3, 8}), 0, 3); }
Value batch() { return op::gather(sizes(), number(0), 0); }

/// What inference knows of a list's contents.
std::string contents(const Value& list) {
  return shape_text(make_node("ConstantOfShape", {op::reshape(list, {-1})}));
}

TEST(Symbols, SurviveTheTargetThatPyTorchBuildsForExpand) {
  const Value target = op::concat({op::unsqueeze(batch(), 0), op::ints({-1, 5})}, 0);
  const Value ones = make_node("ConstantOfShape", {op::shape_of(target, 0, 1)},
                               {{"value", Tensor::vector<int64_t>({1})}});
  const Value keeps = op::equal(target, op::mul(ones, number(-1)));
  EXPECT_EQ(shape_text(op::expand(input({1, 7, 1}), op::where(keeps, ones, target))), "[n, 7, 5]");
}

TEST(Symbols, SurviveTheReorderingThatPyTorchAppliesToPads) {
  const Value pairs = op::reshape(op::concat({op::ints({0}), sizes()}, 0), {-1, 2});
  const Value reversed = make_node(
      "Slice", {pairs, op::ints({-1}), op::ints({-INT64_MAX}), op::ints({0}), op::ints({-1})});
  const Value pads = op::reshape(op::transpose(reversed, {1, 0}), {-1});
  EXPECT_EQ(contents(pads), "[3, 0, 8, n]");
  EXPECT_EQ(shape_text(make_node("Pad", {input({1, 2}), pads})), "[12, n + 2]");
}

TEST(Symbols, PassThroughArithmetic) {
  EXPECT_EQ(contents(make_node("Mod", {op::mul(sizes(), number(6)), number(3)})), "[0, 0, 0]");
  EXPECT_EQ(contents(make_node("Mod", {sizes(), number(5)})), "[mod(n, 5), 3, 3]");
  EXPECT_EQ(contents(make_node("ReduceProd", {sizes()})), "[24*n]");
  EXPECT_EQ(contents(make_node("Size", {input({kBatch, 2})})), "[2*n]");
  EXPECT_EQ(contents(make_node("Max", {sizes(), number(0)})), "[n, 3, 8]");
  EXPECT_EQ(contents(make_node("Abs", {make_node("Neg", {sizes()})})), "[n, 3, 8]");
  EXPECT_EQ(shape_text(make_node("Range", {number(0), batch(), number(1)})), "[n]");
  EXPECT_EQ(shape_text(make_node("Range", {batch(), number(0), number(-1)})), "[n]");
}

TEST(Symbols, CompareOnlyWhereTheAnswerIsCertain) {
  const auto verdict = [](std::string_view op, int64_t other) {
    const Tensor known = make_node(op, {batch(), number(other)}).tensor();
    return known ? known.to_vector<int64_t>()[0] : -1;
  };
  EXPECT_EQ(verdict("Equal", -1), 0);
  EXPECT_EQ(verdict("GreaterOrEqual", 0), 1);
  EXPECT_EQ(verdict("Less", 0), 0);
  EXPECT_EQ(verdict("Greater", 0), -1);
  EXPECT_EQ(verdict("Equal", 1), -1);
  // This may be negative, which no symbol can stand for.
  EXPECT_FALSE(make_node("Min", {op::sub(batch(), number(5)), number(2)}).info().elements);
}

TEST(Symbols, ShapeTheOutputsOfLayers) {
  const Value image = input({kBatch, 8, 4, 6});
  EXPECT_EQ(shape_text(make_node("Flatten", {image}, {{"axis", 2}})), "[8*n, 24]");
  EXPECT_EQ(shape_text(make_node("ReduceMean", {image, op::ints({-1, 1})}, {{"keepdims", 0}})),
            "[n, 4]");
  EXPECT_EQ(shape_text(make_node("DepthToSpace", {image}, {{"blocksize", 2}})), "[n, 2, 8, 12]");
  EXPECT_EQ(shape_text(make_node("GridSample", {image, input({kBatch, 5, 7, 2})})), "[n, 8, 5, 7]");
  EXPECT_EQ(
      shape_text(make_node("Einsum", {image, input({8, 3, 6})}, {{"equation", "bhwc,hkc->bhwk"}})),
      "[n, 8, 4, 3]");
}

}  // namespace
}  // namespace tapetum::test
