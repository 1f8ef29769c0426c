#include "graph/helpers.h"

// ONNX's node tests, in the full tier, check these operators' numbers. Here is what they leave out.
namespace tapetum::test {
namespace {

Value einsum(const std::string& equation, std::vector<Value> operands) {
  return make_node("Einsum", std::move(operands), {{"equation", equation}});
}

Value bytes(const Shape& shape, const std::vector<float>& values) {
  return op::cast(floats(shape, values), DType::kUInt8);
}

TEST(Attributes, CompareTensorsByContent) {
  const auto holding = [](const Tensor& tensor) { return Attributes{{"value", tensor}}; };
  EXPECT_TRUE(holding(Tensor::scalar(1)) == holding(Tensor::scalar(1)));
  EXPECT_FALSE(holding(Tensor::scalar(1)) == holding(Tensor::scalar(2)));
  EXPECT_FALSE(holding(Tensor::scalar(0)) == holding(Tensor::scalar(0.0F)));
}

TEST(Einsum, ContractsChainsAndRefusesBadEquations) {
  const Value x = counting({2, 2});
  EXPECT_TRUE(gives(einsum("ij,jk,kl->li", {x, x, x}), {2, 2}, {6, 22, 11, 39}));
  EXPECT_REFUSED(einsum("ij,jk", {x}), "numbers of terms");
  EXPECT_REFUSED(einsum("ijk", {x}), "rank 3");
  EXPECT_REFUSED(einsum("ij->ik", {x}), "new one");
  EXPECT_REFUSED(einsum("i1", {x}), "letters");
  EXPECT_REFUSED(einsum("ij,j", {x, counting({3})}), "do not broadcast");
}

TEST(Pad, CropsWithNegativePads) {
  const auto padded = [](const Ints& pads, const std::string& mode) {
    return make_node("Pad", {counting({4}), op::ints(pads)}, {{"mode", mode}});
  };
  EXPECT_TRUE(gives(padded({-2, 1}, "constant"), {3}, {2, 3, 0}));
  EXPECT_TRUE(gives(padded({-1, 2}, "wrap"), {5}, {1, 2, 3, 1, 2}));
  EXPECT_REFUSED(padded({-3, -2}, "constant"), "at least 0");
}

TEST(Scattering, RefusesIndicesOutOfRange) {
  const Value x = counting({3});
  const Value tuple = op::reshape(op::ints({3}), {1, 1});
  EXPECT_REFUSED(make_node("GatherElements", {x, op::ints({-4})}), "out of range");
  EXPECT_REFUSED(make_node("GatherND", {x, tuple}), "out of range");
  EXPECT_REFUSED(make_node("GatherND", {x, op::ints({0, 0})}), "from 1 to 1 parts");
  EXPECT_REFUSED(make_node("ScatterND", {x, tuple, counting({1})}), "out of range");
  EXPECT_REFUSED(make_node("ScatterElements", {x, op::ints({0}), x}), "the updates");
}

TEST(Selection, KnowsItsSizeOnlyFromTheContents) {
  EXPECT_EQ(shape_text(make_node("NonZero", {input({4, 100})})), "[2, ?]");
  EXPECT_EQ(shape_text(make_node("NonZero", {counting({4, 100})})), "[2, 399]");
  EXPECT_EQ(shape_text(make_node("Unique", {input({100})})), "[?]");
  EXPECT_EQ(shape_text(make_node("Unique", {zeros({100})})), "[1]");
  EXPECT_REFUSED(make_outputs(2, "TopK", {input({3}), op::ints({4})}), "at least 4");
}

TEST(Range, RefusesToRunForEver) {
  EXPECT_REFUSED(make_node("Range", {op::scalar(0), op::scalar(1), op::scalar(0)}), "no end");
  EXPECT_REFUSED(make_node("Range", {op::scalar(0), op::scalar(1e30F), op::scalar(1)}),
                 "too large");
}

TEST(Quantisation, TakesZeroPointsForEachRowAndColumn) {
  const Value x = bytes({2, 2}, {1, 2, 255, 4});
  EXPECT_TRUE(gives(make_node("MatMulInteger", {x, x, bytes({2}, {1, 255}), bytes({2}, {0, 4})}),
                    {2, 2}, {255, 0, -64005, 0}));
  EXPECT_REFUSED(make_node("MatMulInteger", {x, x, bytes({3}, {0, 0, 0})}), "zero point");
  EXPECT_REFUSED(make_node("DequantizeLinear", {x, zeros({3})}), "the scale");
}

TEST(Training, IsRefused) {
  const Value x = zeros({1, 2});
  const Value pair = zeros({2});
  EXPECT_REFUSED(
      make_node("BatchNormalization", {x, pair, pair, pair, pair}, {{"training_mode", 1}}),
      "for inference");
  EXPECT_REFUSED(make_node("Dropout", {x, op::scalar(0.5F), op::cast(op::scalar(1), DType::kBool)}),
                 "for inference");
}

}  // namespace
}  // namespace tapetum::test
