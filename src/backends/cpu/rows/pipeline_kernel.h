#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/rows/stage.h"

namespace tapetum::cpu {

/// Runs `stages` in order on blocks of rows. Of their outputs, only `results` get tensors.
std::unique_ptr<Kernel> make_pipeline_kernel(std::vector<std::unique_ptr<Stage>> stages,
                                             const std::vector<Slot>& results,
                                             const Lowering& lowering);

}  // namespace tapetum::cpu
