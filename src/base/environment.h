#pragma once

#include <optional>
#include <string>

namespace tapetum {

/// The variable's value, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

/// True for 1, on, yes and true, in any case.
bool environment_flag(const char* name);

}  // namespace tapetum
