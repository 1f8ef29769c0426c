#pragma once

#include <string_view>

namespace tapetum {

/// How the inputs of matrix products are held. Sums, norms, softmax and residuals stay fp32.
/// kFp16 is only about storage: it prefers a model's float16 files, and computes as kFp32 does.
/// kInt8 is for Linear layers; other products then use bf16 where that is quicker.
enum class Precision { kAuto, kFp32, kFp16, kBf16, kInt8 };

/// Accepts each one's name, "fast" for "auto" and "accurate" for "fp32". Throws InputError
/// otherwise.
Precision parse_precision(std::string_view name);
std::string_view name_of(Precision precision);

}  // namespace tapetum
