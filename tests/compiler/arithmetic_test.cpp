#include <cmath>
#include <numbers>

#include "optimised.h"

namespace tapetum::test {
namespace {

using op::add;
using op::mul;
using op::scalar;

Value mean(const Value& x, int64_t axis) { return make_node("ReduceMean", {x, op::ints({axis})}); }
Value power(const Value& x, float exponent) { return make_node("Pow", {x, scalar(exponent)}); }
Value root(const Value& x) { return make_node("Sqrt", {x}); }

class LayerNorm : public Rewrites {
 protected:
  static Value standardised(const Value& x, int64_t axis, int64_t variance_axis,
                            float exponent = 2) {
    const auto centred = [&] { return op::sub(x, mean(x, axis)); };
    return op::div(centred(),
                   root(add(mean(power(centred(), exponent), variance_axis), scalar(0.1F))));
  }

  const Census one_norm_ = {{"LayerNormalization", 1}};
};

TEST_F(LayerNorm, IsFoundWithItsScaleAndBias) {
  const Value y = standardised(symbolic({2, 3, 6}, {"batch"}), -1, 2);
  EXPECT_EQ(optimised({add(mul(y, weight({6})), weight({6}))}), one_norm_);
  EXPECT_EQ(optimised({mul(weight({1, 6}), add(weight({6}), y))}), one_norm_);
}

TEST_F(LayerNorm, IsFoundWithAReciprocalRoot) {
  const Value x = random({3, 6});
  const Value centred = op::sub(x, mean(x, 1));
  const Value spread = add(scalar(1e-5F), mean(mul(centred, centred), 1));
  for (const Value& inverse : {make_node("Reciprocal", {root(spread)}), power(spread, -0.5F),
                               op::div(scalar(1), root(spread))}) {
    EXPECT_EQ(optimised({mul(inverse, centred)}), one_norm_);
  }
}

TEST_F(LayerNorm, IsFoundChannelsFirst) {
  const Value y = standardised(op::transpose(random({2, 3, 4, 5}), kToChannelsFirst), 1, 1);
  const Value affine = add(mul(weight({5, 1, 1}), y), weight({5, 1, 1}));
  EXPECT_EQ(optimised({op::transpose(affine, kToChannelsLast)}), one_norm_);
}

TEST_F(LayerNorm, IsFoundWithATransposePushedHalfwayThrough) {
  const Value x = op::transpose(random({2, 3, 4, 5}), kToChannelsFirst);
  const Value centred = op::sub(x, mean(x, 1));
  const Value variance = mean(op::transpose(power(centred, 2), kToChannelsLast), -1);
  const Value deviation = root(add(variance, scalar(1e-5F)));
  EXPECT_EQ(optimised({op::div(op::transpose(centred, kToChannelsLast), deviation)}), one_norm_);
}

TEST_F(LayerNorm, IsNotFoundInNearMisses) {
  const Value x = random({4, 4});
  EXPECT_EQ(optimised({standardised(x, 1, 0)})["LayerNormalization"], 0);
  EXPECT_EQ(optimised({standardised(x, 1, 1, 4)})["LayerNormalization"], 0);
  EXPECT_EQ(optimised({mul(standardised(x, 1, 1), weight({4, 1}))})["Mul"], 1);
}

class Gelu : public Rewrites {
 protected:
  static Value gate(const Value& x, float divisor = std::numbers::sqrt2_v<float>) {
    return make_node("Erf", {op::div(x, scalar(divisor))});
  }

  static Value tanh_form(const Value& x, const Value& cube, float weight = 0.044715F) {
    const Value inner =
        mul(scalar(std::sqrt(2 / std::numbers::pi_v<float>)), add(x, mul(cube, scalar(weight))));
    return mul(mul(scalar(0.5F), x), add(scalar(1), make_node("Tanh", {inner})));
  }

  const Value x_ = random({3, 7}, 2);
  const Value half_ = scalar(0.5F);
};

TEST_F(Gelu, IsFoundInAnyOrder) {
  const Value sum = add(gate(x_), scalar(1));
  for (const Value& y :
       {mul(mul(x_, sum), half_), mul(sum, mul(half_, x_)), mul(x_, mul(half_, sum)),
        op::div(mul(sum, x_), scalar(2)), mul(x_, add(half_, mul(half_, gate(x_)))),
        tanh_form(x_, power(x_, 3)), tanh_form(x_, mul(x_, mul(x_, x_)))}) {
    EXPECT_EQ(optimised({y}), (Census{{"Gelu", 1}}));
  }
}

TEST_F(Gelu, IsFoundAfterOtherArithmetic) {
  const Value x = add(mul(x_, scalar(3)), scalar(1));
  EXPECT_EQ(optimised({mul(mul(x, add(gate(x), scalar(1))), half_)}),
            (Census{{"Add", 1}, {"Gelu", 1}, {"Mul", 1}}));
}

TEST_F(Gelu, IsNotFoundInNearMisses) {
  const Value sum = add(gate(x_), scalar(1));
  const Value deep_half = Value::constant(Tensor::from<float>({1, 1, 1}, {0.5F}));
  for (const Value& y : {mul(mul(x_, add(gate(x_, 1.41F), scalar(1))), half_), mul(x_, sum),
                         mul(mul(random({3, 7}), sum), half_), mul(mul(x_, sum), deep_half),
                         tanh_form(x_, power(x_, 2)), tanh_form(x_, power(x_, 3), 0.045F)}) {
    EXPECT_EQ(optimised({y})["Gelu"], 0);
  }
}

}  // namespace
}  // namespace tapetum::test
