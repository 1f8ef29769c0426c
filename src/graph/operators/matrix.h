#pragma once

#include "base/tensor.h"

namespace tapetum::operators {

/// MatMul of int16 operands into an int32 `output`, whose sums wrap round.
void multiply_words(const Tensor& left, const Tensor& right, Tensor& output);

}  // namespace tapetum::operators
