#pragma once

#include <string_view>

#include "backends/cpu/isa.h"
#include "compiler/precision.h"

namespace tapetum::cpu {

/// How the two inputs of a product are held. Each packs one, two or four elements into a 32-bit
/// word, which is what kernels count and move; they call it a float whatever it holds.
enum class Format { kFp32, kBf16, kInt8 };

std::string_view name_of(Format format);

/// Whether the instruction set, on this processor, multiplies in the format. int8 always works.
bool can_multiply(Isa isa, Format format);
/// Whether one instruction multiplies bytes and adds them to 32-bit sums.
bool has_int8_dot(Isa isa);
/// Whether bf16 is faster than fp32.
bool gains_by_bf16(Isa isa);
/// Whether int8 is the fastest format.
bool gains_by_int8(Isa isa);

/// The instruction set, and the formats that a precision comes to on it.
struct Target {
  Isa isa;
  /// For Linear layers with enough rows to be bound by arithmetic.
  Format linear = Format::kFp32;
  /// For attention, convolutions and all other layers.
  Format other = Format::kFp32;
};

/// Throws InputError for bf16 on a processor that lacks it.
Target target_for(Isa isa, Precision precision);

}  // namespace tapetum::cpu
