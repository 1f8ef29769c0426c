#include "backends/cpu/simd/winograd.h"

#include "backends/cpu/simd/targets.h"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {
namespace {

using winograd::kFar;
using winograd::kNear;
using winograd::kPatch;
using winograd::kTile;

HWY_INLINE Vec plus(Vec sum, float factor, Vec x) { return hn::MulAdd(splat(factor), x, sum); }

/// Six values to their six terms: at 0, +near, -near, +far, -far and infinity.
HWY_INLINE void spread(const Vec (&x)[kPatch], Vec (&terms)[kPatch]) {
  constexpr float kNear2 = kNear * kNear;
  constexpr float kFar2 = kFar * kFar;
  const Vec near_even = plus(x[4], -kFar2, x[2]);
  const Vec near_odd = plus(x[3], -kFar2, x[1]);
  const Vec far_even = plus(x[4], -kNear2, x[2]);
  const Vec far_odd = plus(x[3], -kNear2, x[1]);
  terms[0] = plus(plus(x[4], -kNear2 - kFar2, x[2]), kNear2 * kFar2, x[0]);
  terms[1] = plus(near_even, kNear, near_odd);
  terms[2] = plus(near_even, -kNear, near_odd);
  terms[3] = plus(far_even, kFar, far_odd);
  terms[4] = plus(far_even, -kFar, far_odd);
  terms[5] = plus(plus(x[5], -kNear2 - kFar2, x[3]), kNear2 * kFar2, x[1]);
}

/// Result i is the sum of each term times its point to the power i.
HWY_INLINE void collect(const Vec (&terms)[kPatch], Vec (&y)[kTile]) {
  const Vec near_even = hn::Add(terms[1], terms[2]);
  const Vec near_odd = hn::Sub(terms[1], terms[2]);
  const Vec far_even = hn::Add(terms[3], terms[4]);
  const Vec far_odd = hn::Sub(terms[3], terms[4]);
  y[0] = hn::Add(hn::Add(terms[0], near_even), far_even);
  y[1] = plus(hn::Mul(splat(kNear), near_odd), kFar, far_odd);
  y[2] = plus(hn::Mul(splat(kNear * kNear), near_even), kFar * kFar, far_even);
  y[3] = plus(plus(terms[5], kNear * kNear * kNear, near_odd), kFar * kFar * kFar, far_odd);
}

void to_terms(const float* const* patch, int64_t channels, float* terms, int64_t stride) {
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    const int64_t count = channels - channel;
    Vec across[kPatch][kPatch];
    TAPETUM_UNROLL
    for (int row = 0; row < kPatch; ++row) {
      Vec x[kPatch];
      TAPETUM_UNROLL
      for (int i = 0; i < kPatch; ++i) x[i] = load(patch[row * kPatch + i] + channel, count);
      spread(x, across[row]);
    }
    TAPETUM_UNROLL
    for (int column = 0; column < kPatch; ++column) {
      Vec x[kPatch];
      Vec down[kPatch];
      TAPETUM_UNROLL
      for (int i = 0; i < kPatch; ++i) x[i] = across[i][column];
      spread(x, down);
      TAPETUM_UNROLL
      for (int i = 0; i < kPatch; ++i)
        store(down[i], terms + (i * kPatch + column) * stride + channel);
    }
  }
}

void to_pixels(const float* terms, int64_t stride, int64_t channels, const float* bias,
               bool rectify, const winograd::Results& results) {
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    const int64_t count = channels - channel;
    Vec across[kPatch][kTile];
    TAPETUM_UNROLL
    for (int row = 0; row < kPatch; ++row) {
      Vec x[kPatch];
      TAPETUM_UNROLL
      for (int i = 0; i < kPatch; ++i) x[i] = load(terms + (row * kPatch + i) * stride + channel);
      collect(x, across[row]);
    }
    TAPETUM_UNROLL
    for (int column = 0; column < kTile; ++column) {
      Vec x[kPatch];
      Vec down[kTile];
      TAPETUM_UNROLL
      for (int i = 0; i < kPatch; ++i) x[i] = across[i][column];
      collect(x, down);
      TAPETUM_UNROLL
      for (int row = 0; row < kTile; ++row) {
        const int pixel = row * kTile + column;
        if (results.pixels[pixel] == nullptr) continue;
        Vec y = hn::Add(down[row], load(bias + channel));
        if (results.residuals[pixel] != nullptr)
          y = hn::Add(y, load(results.residuals[pixel] + channel, count));
        if (rectify) y = hn::IfThenZeroElse(hn::Lt(y, zero()), y);
        store(y, results.pixels[pixel] + channel, count);
      }
    }
  }
}

constexpr winograd::Routines kWinogradRoutines = {to_terms, to_pixels};

}  // namespace
}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapetum::cpu {

const winograd::Routines& winograd::routines_for(Isa isa) {
  return TAPETUM_FOR_ISA(isa, kWinogradRoutines);
}

}  // namespace tapetum::cpu
#endif
