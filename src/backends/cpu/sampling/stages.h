#pragma once

#include <memory>

#include "backends/cpu/rows/stage.h"

/// The stages that sample images at computed places.
namespace tapetum::cpu {

/// As patch_stage, for a DeformConv: interpolates the patch under each output pixel.
std::unique_ptr<Stage> deformed_patch_stage(const Value& conv, Slot patches,
                                            const Lowering& lowering);
std::unique_ptr<Stage> deformable_attention_stage(const Value& value, const Lowering& lowering);

}  // namespace tapetum::cpu
