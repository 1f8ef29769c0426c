#pragma once

// Include this before any of Highway's headers. Highway compiles each file of this folder once for
// every instruction set of isa.h, and the engine picks among them itself.

#include "backends/cpu/isa.h"

#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))
#define HWY_COMPILE_ALL_ATTAINABLE
#define TAPETUM_FOR_ISA(isa, name) \
  (has_avx512(isa) ? N_AVX3::name : (isa) == Isa::kAvx2 ? N_AVX2::name : HWY_STATIC_DISPATCH(name))
#elif defined(__aarch64__)
// Here Highway's static target is NEON, and the portable one is the extra.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_BROKEN_EMU128 1
#define TAPETUM_FOR_ISA(isa, name) \
  ((isa) == Isa::kNeon ? HWY_STATIC_DISPATCH(name) : N_SCALAR::name)
#else
#define HWY_COMPILE_ONLY_STATIC
#define TAPETUM_FOR_ISA(isa, name) (static_cast<void>(isa), HWY_STATIC_DISPATCH(name))
#endif

// Whether NEON is being compiled. Later releases of Highway have several names for it.
#define TAPETUM_NEON (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR)

// Loops over a tile's registers must vanish, or the tile lives in memory.
#define TAPETUM_UNROLL _Pragma("GCC unroll 16")
