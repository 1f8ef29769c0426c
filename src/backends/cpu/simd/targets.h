#pragma once

// Include this before any of Highway's headers. Highway compiles each file of this folder once for
// every instruction set of isa.h, and the engine picks among them itself.

#include "backends/cpu/isa.h"

#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))
#define HWY_COMPILE_ALL_ATTAINABLE
#define TAPETUM_FOR_ISA(isa, name)      \
  ((isa) == Isa::kAvx512 ? N_AVX3::name \
   : (isa) == Isa::kAvx2 ? N_AVX2::name \
                         : HWY_STATIC_DISPATCH(name))
#else
#define HWY_COMPILE_ONLY_STATIC
#define TAPETUM_FOR_ISA(isa, name) (static_cast<void>(isa), HWY_STATIC_DISPATCH(name))
#endif

// Loops over a tile's registers must vanish, or the tile lives in memory.
#define TAPETUM_UNROLL _Pragma("GCC unroll 16")
