#pragma once

#include "compiler/rewrite.h"

namespace tapetum::cpu {

/// A rule for a Linear that only a MaxPool reads. It orders the Linear's rows cell by cell, so that
/// pooling takes consecutive rows and ends the same pipeline: the unpooled result is never stored.
Value pool_in_cells(const Value& value, const Surroundings& around);

/// How many consecutive rows a MaxPool turns into one, if that is all it does; otherwise 0.
int64_t pooled_rows(const Value& value);

}  // namespace tapetum::cpu
