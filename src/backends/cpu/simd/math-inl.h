// Functions of vectors, good to about one float rounding. The polynomials are minimax fits.

#if defined(TAPETUM_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPETUM_SIMD_MATH_INL_H
#undef TAPETUM_SIMD_MATH_INL_H
#else
#define TAPETUM_SIMD_MATH_INL_H
#endif

#include <numbers>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {

inline constexpr float kLog2E = std::numbers::log2e_v<float>;

// Bounds that let a NaN through. x86's own instructions do, when it is their second operand.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
HWY_INLINE Vec at_least(Vec bound, Vec x) { return hn::Max(bound, x); }
HWY_INLINE Vec at_most(Vec bound, Vec x) { return hn::Min(bound, x); }
#else
HWY_INLINE Vec at_least(Vec bound, Vec x) { return hn::IfThenElse(hn::Lt(x, bound), bound, x); }
HWY_INLINE Vec at_most(Vec bound, Vec x) { return hn::IfThenElse(hn::Gt(x, bound), bound, x); }
#endif

/// Coefficients from the constant term up.
template <size_t kCount>
HWY_INLINE Vec polynomial(Vec x, const float (&coefficients)[kCount]) {
  Vec sum = splat(coefficients[kCount - 1]);
  TAPETUM_UNROLL
  for (size_t i = kCount - 1; i > 0; --i) sum = hn::MulAdd(sum, x, splat(coefficients[i - 1]));
  return sum;
}

/// Two to the power x, given a polynomial for it between 0 and 1. Exactly 0 for -inf.
template <size_t kCount>
HWY_INLINE Vec exp2_by(Vec x, const float (&on_fraction)[kCount]) {
#if HWY_TARGET == HWY_AVX3
  constexpr int kRoundDown = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
  constexpr __mmask16 kAll = 0xffff;
  const Vec fraction{_mm512_maskz_reduce_ps(kAll, x.raw, kRoundDown)};
  // Subnormal results become zero: some processors multiply them a hundred times slower.
  const __mmask16 normal = _mm512_cmp_ps_mask(x.raw, splat(-126).raw, _CMP_NLT_UQ);
  return Vec{_mm512_maskz_scalef_ps(normal, polynomial(fraction, on_fraction).raw, x.raw)};
#else
  // Exponents -127 and 128 spell zero and infinity.
  x = at_most(splat(128), at_least(splat(-127), x));
  const Vec whole = hn::Floor(x);
  // Adding 2^23 + 127 leaves the biased exponent in the lowest bits.
  const auto exponent = hn::BitCast(kWords, hn::Add(whole, splat(0x1p23F + 127)));
  const Vec power = hn::BitCast(kFloats, hn::ShiftLeft<23>(exponent));
  return hn::Mul(polynomial(hn::Sub(x, whole), on_fraction), power);
#endif
}

/// Relative error 1e-7 before rounding.
HWY_INLINE Vec exp2(Vec x) {
  static constexpr float kOnFraction[] = {1.0F,          0.693151312F,   0.240164445F,
                                          0.0557999312F, 0.00901700499F, 0.00186714203F};
  return exp2_by(x, kOnFraction);
}

/// Relative error 9e-5, for results that are about to become bf16 or int8.
HWY_INLINE Vec rough_exp2(Vec x) {
  static constexpr float kOnFraction[] = {1.0F, 0.695117054F, 0.227643803F, 0.0770681342F};
  return exp2_by(x, kOnFraction);
}

HWY_INLINE Vec exp(Vec x) { return exp2(hn::Mul(x, splat(kLog2E))); }
HWY_INLINE Vec relu(Vec x) { return at_least(zero(), x); }
HWY_INLINE Vec sigmoid(Vec x) { return hn::Div(splat(1), hn::Add(splat(1), exp(hn::Neg(x)))); }

/// x P(x) = relu(x) - |x| P(-|x|), for the normal distribution P, whose tail has a smooth
/// logarithm. Absolute error 1.3e-7 before rounding.
HWY_INLINE Vec gelu(Vec x) {
  static constexpr float kLog2OfTail[] = {-1.0F,          -1.15112768F,   -0.459001827F,
                                          -0.0531052168F, 0.00788567612F, -0.00071101268F,
                                          2.65734789e-05F};
  const Vec distance = hn::Min(splat(6), hn::Abs(x));
  return hn::NegMulAdd(distance, exp2(polynomial(distance, kLog2OfTail)), relu(x));
}

/// As gelu, with absolute error 1e-4: far less than bf16 products leave in its input.
HWY_INLINE Vec rough_gelu(Vec x) {
  static constexpr float kLog2OfTail[] = {-1.0F, -1.14333256F, -0.484835528F, -0.028724608F};
  const Vec distance = hn::Abs(x);
  return hn::NegMulAdd(distance, rough_exp2(polynomial(distance, kLog2OfTail)), relu(x));
}

HWY_INLINE Vec gelu_tanh(Vec x) {
  constexpr float kTwiceRootOfTwoOverPi = 1.59576912F;
  const Vec cubic = hn::MulAdd(hn::Mul(x, x), splat(0.044715F), splat(1));
  return hn::Mul(x, sigmoid(hn::Mul(hn::Mul(x, splat(kTwiceRootOfTwoOverPi)), cubic)));
}

}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
