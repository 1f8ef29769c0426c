#pragma once

#include <string_view>

namespace tapetum {

std::string_view version();

}  // namespace tapetum
