#include "compiler/precision.h"

#include <array>

#include "base/error.h"
#include "base/text.h"

namespace tapetum {

Precision parse_precision(std::string_view name) {
  const std::string word = to_lower(trim(name));
  if (word == "fast") return Precision::kAuto;
  if (word == "accurate") return Precision::kFp32;
  for (const Precision precision :
       {Precision::kAuto, Precision::kFp32, Precision::kFp16, Precision::kBf16, Precision::kInt8}) {
    if (word == name_of(precision)) return precision;
  }
  fail<InputError>(
      "precision {} is not available; use auto (or fast), fp32 (or accurate), bf16, int8 or fp16",
      quote(name));
}

std::string_view name_of(Precision precision) {
  constexpr std::array kNames = {"auto", "fp32", "fp16", "bf16", "int8"};
  return kNames[static_cast<size_t>(precision)];
}

}  // namespace tapetum
