#pragma once

#include <optional>

#include "graph/graph.h"

/// Questions and small constructions that rules and back ends share.
namespace tapetum {

/// One input; each element of the result depends on the same element of it.
bool is_unary_elementwise(const Value& value);
/// Two inputs, broadcast against each other.
bool is_binary_elementwise(const Value& value);
/// The first input's memory under another shape.
bool is_reshaping(const Value& value);
/// Each vector along the last axis comes from the same vector of the first input, and constants.
bool is_tokenwise(const Value& value);
/// Of a Softmax or LayerNormalization.
bool spans_last_axis(const Value& value);
/// A LayerNormalization over the last axis, with one output and with vectors for scale and bias.
bool is_plain_layer_norm(const Value& value);

/// A Transpose's order of axes, with the default spelled out.
Ints permutation_of(const Value& transpose);
Ints inverse_permutation(const Ints& order);

/// The same operation on other inputs.
Value with_operands(const Value& value, std::vector<Value> operands);
Value with_first_operand(const Value& value, const Value& operand);
const std::string& node_name(const Value& value);

/// The value whose memory this one is.
Value before_reshaping(Value value);
/// Whether some size is the number 0.
bool is_empty(const Value& value);
/// The quotient, where the division provably leaves nothing.
std::optional<Dim> exact_quotient(const Dim& dividend, const Dim& divisor);

/// The one element of a float32 constant.
std::optional<double> number_in(const Value& value);
/// A constant as a vector, if it broadcasts to `x` and varies along all of its last axis alone.
Value as_row(const Value& constant, const Value& x);

struct Scaled {
  Value value;
  double scale;
};

/// A float32 multiplication or division by a finite number other than 0, which keeps the shape.
std::optional<Scaled> as_scaled(const Value& value);

/// The first index that a Slice takes on each axis, if all are known and every step is 1.
std::optional<Ints> slice_origin(const Value& slice);

}  // namespace tapetum
