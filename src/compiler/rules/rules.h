#pragma once

#include "compiler/rewrite.h"

/// Each is a Rule, in the file of its name.
namespace tapetum::rules {

/// Replaces arithmetic on shapes with its result, in terms of the sizes of the graph's inputs.
Value spell_sizes(const Value& value, const Surroundings& around);

/// Drops moves that change nothing, and joins consecutive reshapes or transposes.
Value simplify_movement(const Value& value, const Surroundings& around);

/// Moves Expand and Tile towards the outputs, until an operator that broadcasts makes them
/// needless, so that what is repeated is computed once. Shrinks constants that repeat.
Value delay_broadcasts(const Value& value, const Surroundings& around);

/// Turns a product with a constant matrix into Linear, and a constant added to it into its bias.
/// A reshape of its rows goes before it, where it often cancels another.
Value form_linear(const Value& value, const Surroundings& around);

/// Replaces some of a Linear's columns with a narrower Linear, so that nothing is copied out.
Value narrow_linear(const Value& value, const Surroundings& around);

/// Finds a layer norm that is spelled out, over any one axis, and gathers its scale and bias.
Value form_layer_norm(const Value& value, const Surroundings& around);

/// Finds arithmetic around Erf or Tanh that amounts to GELU.
Value form_gelu(const Value& value, const Surroundings& around);

/// Finds the moves that cut an image into windows or put it back, with their padding and crop.
Value form_windows(const Value& value, const Surroundings& around);

/// Runs convolutions and pooling channels-last, between transposes that later cancel.
Value use_channels_last(const Value& value, const Surroundings& around);

/// Finds softmax(query . key + bias) . value, with its heads, scales, masks and relative positions.
/// A query whose keys are all masked with -inf then gives zeros, where it gave NaN, and a NaN
/// score is no longer hidden by a Where that masks it.
Value form_attention(const Value& value, const Surroundings& around);

/// Turns Autoware's ImplicitGemm into SparseConv, and a constant added to it into its bias.
Value form_sparse_conv(const Value& value, const Surroundings& around);

/// Moves a BatchNormalization into the weights before it, or else makes it a product and a sum.
Value fold_batch_norm(const Value& value, const Surroundings& around);

/// Indexes whole slices where an index only repeats across them, and gathers rows before the layer
/// that widens them.
Value index_by_rows(const Value& value, const Surroundings& around);

/// Drops the subtraction of the largest score before a softmax, which does that itself.
Value drop_softmax_shift(const Value& value, const Surroundings& around);

/// Multiplies out two consecutive Linears where one is less work.
Value merge_linears(const Value& value, const Surroundings& around);

/// Moves transposes towards the outputs, until they meet their inverses.
Value sink_transposes(const Value& value, const Surroundings& around);

/// Moves window partition and merge towards the attention between them and then into it, so that
/// windows are addresses and not copies, and no product is computed for padding.
Value absorb_windows(const Value& value, const Surroundings& around);

/// Makes one transpose of two that have only reshapes between them.
Value join_transposes(const Value& value, const Surroundings& around);

}  // namespace tapetum::rules
