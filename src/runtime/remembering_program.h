#pragma once

#include <memory>

#include "compiler/program.h"

namespace tapetum {

/// Joins the programs of a Hoisted's two parts. `once` runs only when its inputs are other tensors
/// than in the last run.
std::shared_ptr<const Program> remember(std::vector<size_t> steady_inputs,
                                        std::shared_ptr<const Program> once,
                                        std::shared_ptr<const Program> each);

}  // namespace tapetum
