#pragma once

#include "models/common/source.h"

namespace tapetum::sam {

/// The caller's options, with `auto` resolved: int8 for the exact weights that passed the accuracy
/// gate (docs/performance.md), and otherwise bf16, each only where this processor gains by it.
SessionOptions encoder_options(const ModelSource& source);

/// The decoder draws the masks' edges and is quick anyway, so it never runs in int8, nor the first
/// SAM's in bf16. Its first `features` inputs stay the same from click to click.
SessionOptions decoder_options(SessionOptions encoder, size_t features);

}  // namespace tapetum::sam
