#pragma once

#include "compiler/rewrite.h"

/// Each is a Rule, in the file of its name.
namespace tapetum::rules {

/// Drops moves that change nothing, and joins consecutive reshapes or transposes.
Value simplify_movement(const Value& value, const Uses& uses);

/// Turns a product with a constant matrix into Linear, and a constant added to it into its bias.
Value form_linear(const Value& value, const Uses& uses);

/// Replaces some of a Linear's columns with a narrower Linear, so that nothing is copied out.
Value narrow_linear(const Value& value, const Uses& uses);

/// Multiplies out two consecutive Linears where one is less work.
Value merge_linears(const Value& value, const Uses& uses);

/// Runs convolutions and pooling channels-last, between transposes that later cancel.
Value use_channels_last(const Value& value, const Uses& uses);

/// Moves transposes towards the outputs, until they meet their inverses.
Value sink_transposes(const Value& value, const Uses& uses);

/// Moves window partition and merge towards the attention between them and then into it, so that
/// windows are addresses and not copies, and no product is computed for padding.
Value absorb_windows(const Value& value, const Uses& uses);

}  // namespace tapetum::rules
