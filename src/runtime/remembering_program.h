#pragma once

#include <memory>

#include "base/function_ref.h"
#include "compiler/hoist.h"
#include "compiler/program.h"

namespace tapetum {

/// Runs `parts.once` only when its inputs are other tensors than in the last run.
std::unique_ptr<Program> compile_remembering(Hoisted parts,
                                             FunctionRef<std::unique_ptr<Program>(Graph)> compile);

}  // namespace tapetum
