#pragma once

#include <string_view>

namespace tapetum {

/// How the inputs of matrix products are held. Sums, norms, softmax and residuals stay fp32.
/// kFp16 is only about storage: it prefers a model's float16 files, and computes as kFp32 does.
enum class Precision { kAuto, kFp32, kFp16 };

/// Accepts "auto" (also "fast"), "fp32" (also "accurate") and "fp16". Throws InputError otherwise.
Precision parse_precision(std::string_view name);
std::string_view name_of(Precision precision);

}  // namespace tapetum
