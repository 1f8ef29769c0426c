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
  return isa == Isa::kAvx512 && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

bool has_int8_dot([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  return isa == Isa::kAvx512 && __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__)
  return isa == Isa::kNeon && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

// AVX2's four steps beat its own floats, but not AVX-512's. NEON's four steps do only the
// work of four multiply-adds.
bool gains_by_int8(Isa isa) { return has_int8_dot(isa) || isa == Isa::kAvx2; }

Target target_for(Isa isa, Precision precision) {
  const bool has_bf16 = can_multiply(isa, Format::kBf16);
  if (precision == Precision::kInt8)
    return {isa, Format::kInt8, has_bf16 ? Format::kBf16 : Format::kFp32};
  if (precision != Precision::kBf16) return {isa};
  if (!has_bf16) {
    fail<InputError>(
        "precision bf16 needs AVX-512 BF16, which this processor's {} lacks; use auto, fp32 or "
        "int8",
        name_of(isa));
  }
  return {isa, Format::kBf16, Format::kBf16};
}

}  // namespace tapetum::cpu
