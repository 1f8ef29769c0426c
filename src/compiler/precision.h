#pragma once

#include <string_view>

namespace tapetum {

/// How the inputs of matrix products are held. Sums, norms, softmax and residuals stay fp32.
enum class Precision { kAuto, kFp32 };

/// Accepts "auto" (also "fast") and "fp32" (also "accurate"). Throws InputError for any other.
Precision parse_precision(std::string_view name);
std::string_view name_of(Precision precision);

}  // namespace tapetum
