#include "backends/cpu/isa.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace tapetum::cpu {
namespace {

#if defined(__x86_64__)
/// Linux lends the matrix registers only to a process that asks. It refuses if it is older than
/// 5.16, or if a thread's signal stack could not hold them.
bool claim_amx() {
  constexpr unsigned kBf16TilesAndInt8 = 1U << 22 | 1U << 24 | 1U << 25;
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  unsigned unused = 0;
  unsigned features = 0;
  return __get_cpuid_count(7, 0, &unused, &unused, &unused, &features) != 0 &&
         (features & kBf16TilesAndInt8) == kBf16TilesAndInt8 &&
         __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vnni") &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}
#endif

std::vector<Isa> detect_isas([[maybe_unused]] bool asks_for_amx) {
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
    if (asks_for_amx) {
      static const bool has_amx = claim_amx();
      if (has_amx) isas.push_back(Isa::kAmx);
    }
  }
#elif defined(__aarch64__)
  isas.push_back(Isa::kNeon);
#endif
  return isas;
}

}  // namespace

std::string_view name_of(Isa isa) {
  switch (isa) {
    case Isa::kAvx2:
      return "avx2";
    case Isa::kAvx512:
      return "avx512";
    case Isa::kAmx:
      return "amx";
    case Isa::kNeon:
      return "neon";
    case Isa::kPortable:
      break;
  }
  return "portable";
}

std::vector<Isa> supported_isas() { return detect_isas(/*asks_for_amx=*/true); }

Isa default_isa() {
  const auto forced = environment("TAPETUM_ISA");
  if (!forced) return supported_isas().back();
  const std::string wanted = to_lower(trim(*forced));
  // A process that has AMX needs larger signal stacks, so naming another set leaves it unclaimed.
  for (const Isa isa : detect_isas(wanted == name_of(Isa::kAmx))) {
    if (wanted == name_of(isa)) return isa;
  }
  std::vector<std::string> names;
  for (const Isa isa : supported_isas()) names.emplace_back(name_of(isa));
  fail<InputError>("TAPETUM_ISA is {}, but this machine runs only {}", quote(*forced), join(names));
}

}  // namespace tapetum::cpu
