#pragma once

#include <optional>
#include <string_view>

namespace tapetum {

/// Recognises what people end up with in place of weights, such as a Git LFS pointer or a web
/// page, and says what to do about it.
std::optional<std::string_view> explain_impostor(std::string_view contents);

}  // namespace tapetum
