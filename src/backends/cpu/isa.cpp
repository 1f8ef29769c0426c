#include "backends/cpu/isa.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace tapetum::cpu {

std::string_view name_of(Isa isa) {
  switch (isa) {
    case Isa::kAvx2:
      return "avx2";
    case Isa::kAvx512:
      return "avx512";
    case Isa::kNeon:
      return "neon";
    case Isa::kPortable:
      break;
  }
  return "portable";
}

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas = {Isa::kPortable};
#if defined(__x86_64__)
  // These also check that the operating system saves the wider registers.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return isas;
  }
  isas.push_back(Isa::kAvx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    isas.push_back(Isa::kAvx512);
  }
#elif defined(__aarch64__)
  isas.push_back(Isa::kNeon);
#endif
  return isas;
}

Isa default_isa() {
  const std::vector<Isa> isas = supported_isas();
  const auto forced = environment("TAPETUM_ISA");
  if (!forced) return isas.back();
  std::vector<std::string> names;
  for (const Isa isa : isas) {
    if (to_lower(trim(*forced)) == name_of(isa)) return isa;
    names.emplace_back(name_of(isa));
  }
  fail<InputError>("TAPETUM_ISA is {}, but this machine runs only {}", quote(*forced), join(names));
}

}  // namespace tapetum::cpu
