#pragma once

#include "backends/tenstorrent/plan/emitter.h"

/// Calls that compute. They work on tiles, and their results have the emitter's element type.
namespace tapetum::tenstorrent {

/// `function(x, more...)`, for each element.
Array unary(Emitter& out, const std::string& function, const Array& x,
            std::vector<Argument> more = {}, Keywords keywords = {});
/// `function(operands...)`, with NumPy's broadcasting.
Array elementwise(Emitter& out, const std::string& function, const std::vector<Array>& operands);
/// "sum", "mean", "max" or "min" along an axis, which keeps size 1.
Array reduce(Emitter& out, const std::string& function, const Array& x, int axis);
/// Along the last axis.
Array softmax(Emitter& out, const Array& x);

/// x [..., in] times the constant `weight` [in, out], plus `bias` [out] unless that is absent.
Array linear(Emitter& out, const Array& x, const Array& weight, const Array& bias = {});
/// A weight [out, ...] as linear() takes it.
Array transposed_weight(const Emitter& out, const Tensor& weight);
/// [batch, m, k] times [batch, k, n], or times [batch, n, k] transposed. Where the second
/// has a batch of one, the first may have any rank.
Array matmul(Emitter& out, const Array& left, const Array& right, bool transposed = false);

/// As take_rows, into tiles. Where the results are fp32, the table goes as its rounding to bf16 and
/// what that left, which keeps 16 bits.
Array take_wide_rows(Emitter& out, const Array& table, const Array& rows);

/// Column j of the result is column `sources[j]` of x, or zero for -1. It is a product with ones
/// and zeros, which is exact in bf16 and much quicker than moving short pieces of rows.
Array pick_columns(Emitter& out, const Array& x, const Ints& sources);

}  // namespace tapetum::tenstorrent
