#pragma once

#include <string_view>
#include <vector>

namespace tapetum::cpu {

/// The instruction sets that kernels are built for. AMX is AVX-512 with Intel's matrix unit, which
/// takes over the products in bf16 and int8.
enum class Isa { kPortable, kAvx2, kAvx512, kAmx, kNeon };

constexpr bool has_avx512(Isa isa) { return isa == Isa::kAvx512 || isa == Isa::kAmx; }

std::string_view name_of(Isa isa);

/// Those that this machine runs, slowest first.
std::vector<Isa> supported_isas();

/// The one that TAPETUM_ISA names, or else the fastest. Throws InputError if the variable names
/// one that is unknown or that this machine lacks.
Isa default_isa();

}  // namespace tapetum::cpu
