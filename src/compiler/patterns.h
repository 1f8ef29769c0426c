#pragma once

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

/// A Transpose's order of axes, with the default spelled out.
Ints permutation_of(const Value& transpose);
Ints inverse_permutation(const Ints& order);

/// The same operation on other inputs.
Value with_operands(const Value& value, std::vector<Value> operands);
Value with_first_operand(const Value& value, const Value& operand);
const std::string& node_name(const Value& value);

/// A Reshape by a constant; absent if `shape` has too many symbols to be written as one.
Value try_reshape(const Value& x, const Dims& shape);

}  // namespace tapetum
