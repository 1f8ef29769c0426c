#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

/// Functions that build graphs, named as in PyTorch. Layout and fusion are the compiler's concern.
namespace tapetum::op {

Value scalar(float number);
Value ints(const Ints& numbers);

// Elementwise, with NumPy's broadcasting.
Value add(const Value& left, const Value& right);
Value sub(const Value& left, const Value& right);
Value mul(const Value& left, const Value& right);
Value div(const Value& left, const Value& right);
Value equal(const Value& left, const Value& right);
Value where(const Value& condition, const Value& chosen, const Value& otherwise);
Value cast(const Value& x, DType dtype);
Value relu(const Value& x);
Value gelu(const Value& x);
Value sigmoid(const Value& x);
Value sin(const Value& x);
Value cos(const Value& x);

/// As in ONNX, 0 keeps that axis's size and one -1 takes what is left.
Value reshape(const Value& x, const Ints& shape);
Value transpose(const Value& x, const Ints& order);
Value unsqueeze(const Value& x, int64_t axis);
Value squeeze(const Value& x, int64_t axis);
Value concat(const std::vector<Value>& parts, int64_t axis);
Value slice(const Value& x, int64_t axis, int64_t begin, int64_t end);
/// Equal parts along `axis`.
std::vector<Value> split(const Value& x, int parts, int64_t axis);
Value gather(const Value& x, const Value& indices, int64_t axis);
/// The sizes of axes `begin` to `end`, as int64.
Value shape_of(const Value& x, int64_t begin, int64_t end);
/// Broadcasts against `shape`, an int64 vector.
Value expand(const Value& x, const Value& shape);
Value tile(const Value& x, const Ints& repeats);

Value matmul(const Value& left, const Value& right);
/// x [..., in] times weight [out, in] transposed, plus an optional bias [out].
Value linear(const Value& x, const Value& weight, const Value& bias = {}, std::string name = {});
/// Over the last axis.
Value layer_norm(const Value& x, const Value& scale, const Value& bias, float epsilon,
                 std::string name = {});
Value softmax(const Value& x, int64_t axis);

// On [batch, channels, height, width], with weights laid out as PyTorch's.
Value conv2d(const Value& x, const Value& weight, const Value& bias, int64_t stride,
             int64_t padding, std::string name = {});
Value conv_transpose2d(const Value& x, const Value& weight, const Value& bias, int64_t stride,
                       std::string name = {});
Value max_pool2d(const Value& x, const Ints& kernel, const Ints& strides);

enum class Interpolation { kNearest, kLinear, kCubic };
/// Resizes the last axes to `sizes`, as PyTorch's interpolate does without align_corners.
Value interpolate(const Value& x, const Ints& sizes, Interpolation mode);

/// [batch, height, width, channels] to [batch * windows, size, size, channels], padded with zeros.
Value window_partition(const Value& x, int64_t size);
/// The reverse, cropped to `height` and `width`.
Value window_merge(const Value& windows, int64_t height, int64_t width);

struct AttentionOptions {
  int64_t heads = 1;
  /// 0 means one over the square root of the head width.
  float scale = 0;
  /// Added to the scores; broadcasts to [batch, heads, queries, keys].
  Value mask;
  /// Decomposed relative positions, [query rows, key rows, head width] and likewise for columns.
  /// Each score gains the unscaled query's product with one row of each table.
  Value row_table;
  Value column_table;
  std::string name;
};

/// Multi-head attention on [batch, tokens..., heads * head width]. A batch of one broadcasts.
Value attention(const Value& query, const Value& key, const Value& value,
                const AttentionOptions& options);

}  // namespace tapetum::op
