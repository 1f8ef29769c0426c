#pragma once

#include "fuzz/target.h"

namespace tapetum::fuzz {

/// Changes, adds or drops one field somewhere in an ONNX file, and corrects the lengths around it.
std::string mutate_onnx(std::string_view file, Random& random);

}  // namespace tapetum::fuzz
