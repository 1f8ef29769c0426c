#pragma once

#include "formats/checkpoint.h"

namespace tapetum::sam3 {

/// Whether it is laid out as Meta's sam3.pt, or as a fine-tune, which drops `detector.`.
bool has_meta_names(const Checkpoint& checkpoint);

/// The same weights as transformers' Sam3VideoModel has them. Reads next to none of them.
Checkpoint with_transformers_names(const Checkpoint& checkpoint);

}  // namespace tapetum::sam3
