#pragma once

#include <vector>

#include "graph/graph.h"

/// The operators of operators/deformable.h in standard ONNX. Absent inputs must be listed.
namespace tapetum {

Value expand_deform_conv(const Operation& operation, const std::vector<Value>& in);
/// Only the numbers of queries and views may be symbols.
Value expand_deformable_attention(const Operation& operation, const std::vector<Value>& in);

}  // namespace tapetum
