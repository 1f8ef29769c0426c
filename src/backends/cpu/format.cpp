#include "backends/cpu/format.h"

#include <sys/auxv.h>

#include "base/error.h"

namespace tapetum::cpu {

std::string_view name_of(Format format) {
  if (format == Format::kBf16) return "bf16";
  return format == Format::kInt8 ? "int8" : "fp32";
}

bool can_multiply([[maybe_unused]] Isa isa, Format format) {
  if (format != Format::kBf16) return true;
#if defined(__x86_64__)
  return has_avx512(isa) && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

bool has_int8_dot([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  return has_avx512(isa) && __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__)
  return isa == Isa::kNeon && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

// Intel's vectors multiply bf16 at half the speed of fp32. Only its matrix unit gains.
bool gains_by_bf16(Isa isa) {
#if defined(__x86_64__)
  if (isa != Isa::kAmx && __builtin_cpu_is("intel")) return false;
#endif
  return can_multiply(isa, Format::kBf16);
}

// AVX2's four steps beat its own floats, but not AVX-512's. NEON's four steps do only the
// work of four multiply-adds.
bool gains_by_int8(Isa isa) { return has_int8_dot(isa) || isa == Isa::kAvx2; }

Target target_for(Isa isa, Precision precision) {
  if (precision == Precision::kInt8)
    return {isa, Format::kInt8, gains_by_bf16(isa) ? Format::kBf16 : Format::kFp32};
  if (precision != Precision::kBf16) return {isa};
  if (!can_multiply(isa, Format::kBf16)) {
    fail<InputError>(
        "precision bf16 needs AVX-512 BF16, which this processor's {} lacks; use auto, fp32 or "
        "int8",
        name_of(isa));
  }
  return {isa, Format::kBf16, Format::kBf16};
}

}  // namespace tapetum::cpu
