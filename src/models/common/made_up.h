#pragma once

#include <string_view>

#include "base/tensor.h"
#include "runtime/session.h"

/// Numbers for tests and timing. The same name and shape give the same tensor on every machine.
namespace tapetum {

/// Floats spread evenly over `centre` plus or minus `reach`.
Tensor made_up_tensor(std::string_view name, const Shape& shape, float centre = 0, float reach = 1);

/// A bias, a norm's scale or a matrix, told apart by name and rank, that keeps a signal's size.
Tensor made_up_weight(std::string_view name, const Shape& shape);

/// Floats for each port, whose sizes must all be known.
std::vector<Tensor> made_up_values(const std::vector<Port>& ports);

}  // namespace tapetum
