#include <limits>

#include "optimised.h"

namespace tapetum::test {
namespace {

using op::add;
using op::matmul;
using op::mul;
using op::scalar;

class FormAttention : public Rewrites {
 protected:
  /// [batch, tokens, 8] to [batch, 2, tokens, 4].
  static Value heads(const Value& x) {
    return op::transpose(view(x, {size(x, 0), size(x, 1), op::ints({2, 4})}), {0, 2, 1, 3});
  }

  static Value joined(const Value& x) {
    return view(op::transpose(x, {0, 2, 1, 3}), {size(x, 0), size(x, 2), op::ints({8})});
  }

  static Value swapped(const Value& x) { return op::transpose(x, {0, 1, 3, 2}); }
  Value mixed(const Value& scores) const { return joined(matmul(op::softmax(scores, -1), value_)); }

  const Value query_ = heads(symbolic({3, 5, 8}, {"batch", "queries"}));
  const Value key_ = swapped(heads(symbolic({3, 6, 8}, {"batch", "keys"})));
  const Value value_ = heads(symbolic({3, 6, 8}, {"batch", "keys"}));
  const Census fused_ = {{"tapetum.Attention", 1}};
};

TEST_F(FormAttention, FindsTheScaleAnywhere) {
  const Value scale = scalar(0.7F);
  for (const Value& scores :
       {matmul(query_, key_), matmul(mul(query_, scale), key_), matmul(query_, mul(scale, key_)),
        matmul(mul(query_, scale), mul(key_, scale)), op::div(matmul(query_, key_), scale)}) {
    EXPECT_EQ(optimised({mixed(scores)}), fused_);
  }
}

TEST_F(FormAttention, TakesAnAddedMask) {
  const Value mask = symbolic({3, 1, 1, 6}, {"batch", "", "", "keys"});
  const Value scores = add(mask, matmul(query_, key_));
  EXPECT_EQ(optimised({mixed(scores)}), fused_);
  EXPECT_EQ(work({mixed(mul(scores, scalar(2)))}), (Census{{"Mul", 1}, {"tapetum.Attention", 1}}));
}

TEST_F(FormAttention, TakesAChosenMaskAndItsGuardAgainstNaN) {
  const Value keep =
      input(Tensor::vector(Ints{1, 0, 1, 1, 0, 1}).cast(DType::kBool), {Dim::symbol("keys")});
  const Value blot = scalar(-std::numeric_limits<float>::infinity());
  const Value weights = op::softmax(op::where(keep, matmul(query_, key_), blot), -1);
  const Value guarded = op::where(make_node("IsNaN", {weights}), scalar(0), weights);
  EXPECT_EQ(work({joined(matmul(guarded, value_))}),
            (Census{{"Where", 1}, {"tapetum.Attention", 1}}));
  EXPECT_EQ(work({mixed(op::where(keep, matmul(query_, key_), scalar(-3)))})["tapetum.Attention"],
            0);
}

TEST_F(FormAttention, LeavesAFiniteFillerOverAnotherMask) {
  const Value none = input(Tensor::zeros(DType::kBool, {6}), {Dim::symbol("keys")});
  const Value mask =
      input(Tensor::vector(std::vector<float>{0, -2e38F, 0, 0, -2e38F, 0}), {Dim::symbol("keys")});
  const Value scores = op::where(none, add(matmul(query_, key_), mask), scalar(-1e35F));
  EXPECT_EQ(work({mixed(scores)})["tapetum.Attention"], 0);
}

TEST_F(FormAttention, IsNotFoundInNearMisses) {
  const Value scores = matmul(query_, key_);
  const Value weights = op::softmax(scores, -1);
  EXPECT_EQ(work({matmul(op::softmax(scores, 2), value_)})["tapetum.Attention"], 0);
  EXPECT_EQ(work({mixed(op::relu(scores))})["tapetum.Attention"], 0);
  EXPECT_EQ(work({mixed(mul(scores, scalar(0)))})["tapetum.Attention"], 0);
  EXPECT_EQ(work({matmul(weights, value_), weights})["tapetum.Attention"], 0);
}

TEST_F(FormAttention, BroadcastsKeysThatAreTiledForEachPrompt) {
  const Value repeats = op::concat({size(query_, 0), op::ints({1, 1})}, 0);
  const Value image = make_node("Tile", {random({1, 7, 3}), repeats});
  const Value weights = op::softmax(matmul(query_, swapped(heads(linear(image, 8)))), -1);
  EXPECT_EQ(work({joined(matmul(weights, heads(linear(image, 8))))}),
            (Census{{"tapetum.Attention", 1}, {"tapetum.Linear", 2}}));
}

TEST_F(FormAttention, ServesOperandsWithoutHeads) {
  const Value weights = op::softmax(matmul(random({2, 3, 5, 4}), random({3, 4, 6})), 3);
  EXPECT_EQ(work({matmul(weights, random({2, 1, 6, 7}))})["tapetum.Attention"], 1);
}

/// A block of a vision transformer on a 3 by 3 image, with two heads of width 4.
class RelativePositions : public Rewrites {
 protected:
  static Value einsum(const char* equation, const Value& left, const Value& right) {
    return make_node("Einsum", {left, right}, {{"equation", equation}});
  }

  Value block(const Value& by_row, const Value& by_column) const {
    const Value scores = matmul(mul(part(0), scalar(0.5F)), op::transpose(part(1), {0, 2, 1}));
    const Value biased = add(add(op::reshape(scores, {-1, 3, 3, 3, 3}), op::unsqueeze(by_row, 4)),
                             op::unsqueeze(by_column, 3));
    const Value mixed = matmul(op::softmax(op::reshape(biased, {-1, 9, 9}), -1), part(2));
    return op::reshape(op::transpose(op::reshape(mixed, {-1, 2, 3, 3, 4}), {0, 2, 3, 1, 4}),
                       {-1, 3, 3, 8});
  }

  Value part(int64_t index) const { return pick(qkv_, 0, index); }
  Value image(int64_t index) const { return op::reshape(part(index), {-1, 3, 3, 4}); }
  static Value table() { return weight({3, 3, 4}); }
  Value rows() const { return einsum("bhwc,hkc->bhwk", image(0), table()); }
  Value columns() const { return einsum("bhwc,wkc->bhwk", image(0), table()); }

  const Value qkv_ = op::reshape(
      op::transpose(op::reshape(linear(symbolic({2, 3, 3, 5}, {"batch"}), 24), {-1, 9, 3, 2, 4}),
                    {2, 0, 3, 1, 4}),
      {3, -1, 9, 4});
  const Census fused_ = {{"tapetum.Attention", 1}, {"tapetum.Linear", 3}};
};

TEST_F(RelativePositions, AreFoundAsEinsums) {
  EXPECT_EQ(optimised({block(rows(), columns())}), fused_);
  const Value turned = einsum("dxk, byxd -> byxk", weight({4, 3, 3}), mul(image(0), scalar(3)));
  EXPECT_EQ(optimised({block(op::div(rows(), scalar(2)), turned)}), fused_);
}

TEST_F(RelativePositions, AreFoundAsMatMuls) {
  const Value by_row = matmul(image(0), weight({3, 4, 3}));
  const Value flat = op::reshape(op::transpose(image(0), {2, 0, 1, 3}), {3, -1, 4});
  const Value by_column = op::reshape(matmul(flat, weight({3, 4, 3})), {3, -1, 3, 3});
  EXPECT_EQ(optimised({block(by_row, op::transpose(by_column, {1, 2, 0, 3}))}), fused_);
}

TEST_F(RelativePositions, StayAMaskInNearMisses) {
  for (const Value& y :
       {block(columns(), rows()), block(rows(), einsum("bhwc,wkc->bhwk", image(1), table())),
        block(rows(), einsum("bwhc,wkc->bhwk", image(0), table())),
        block(rows(), einsum("bhwc,wkd->bhwk", image(0), table())),
        block(rows(), einsum("bhwc,wkc->bhwk", image(0), random({3, 3, 4})))}) {
    Census left = optimised({y});
    EXPECT_EQ(left["tapetum.Attention"], 1);
    EXPECT_EQ(left["Einsum"], 2);
  }
}

}  // namespace
}  // namespace tapetum::test
