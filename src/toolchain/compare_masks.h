#pragma once

#include "toolchain/compare.h"

namespace tapetum {

/// The part of compare() for whole models. Their sessions must keep records.
Json compare_masks(const ModelOptions& model, const ModelOptions& reference,
                   const CompareOptions& options);

}  // namespace tapetum
