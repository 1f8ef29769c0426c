#include "compiler/precision.h"

#include "base/error.h"
#include "base/text.h"

namespace tapetum {

Precision parse_precision(std::string_view name) {
  const std::string word = to_lower(trim(name));
  if (word == "auto" || word == "fast") return Precision::kAuto;
  if (word == "fp32" || word == "accurate") return Precision::kFp32;
  if (word == "fp16") return Precision::kFp16;
  fail<InputError>("precision {} is not available; use auto (or fast), fp32 (or accurate) or fp16",
                   quote(name));
}

std::string_view name_of(Precision precision) {
  if (precision == Precision::kFp16) return "fp16";
  return precision == Precision::kAuto ? "auto" : "fp32";
}

}  // namespace tapetum
