// From a Unary known at run time to code in which it is inlined.

#if defined(TAPETUM_SIMD_UNARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPETUM_SIMD_UNARY_INL_H
#undef TAPETUM_SIMD_UNARY_INL_H
#else
#define TAPETUM_SIMD_UNARY_INL_H
#endif

#include "backends/cpu/simd/math-inl.h"
#include "backends/cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tapetum::cpu::HWY_NAMESPACE {

HWY_INLINE Vec identity(Vec x) { return x; }

/// Calls Loop::run<function>(arguments...).
template <class Loop, class... Arguments>
HWY_INLINE void with_unary(Unary function, Arguments... arguments) {
  // clang-format off
  switch (function) {
    case Unary::kIdentity: return Loop::template run<identity>(arguments...);
    case Unary::kRelu: return Loop::template run<relu>(arguments...);
    case Unary::kGelu: return Loop::template run<gelu>(arguments...);
    case Unary::kRoughGelu: return Loop::template run<rough_gelu>(arguments...);
    case Unary::kGeluTanh: return Loop::template run<gelu_tanh>(arguments...);
    case Unary::kSigmoid: return Loop::template run<sigmoid>(arguments...);
  }
  // clang-format on
}

}  // namespace tapetum::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
