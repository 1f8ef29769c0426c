#pragma once

#include <optional>
#include <string>

#include "base/tensor.h"
#include "graph/dim.h"

namespace tapetum {

/// What is known of a tensor before it is computed.
struct TensorInfo {
  /// An absent optional input.
  TensorInfo() = default;
  TensorInfo(DType type, Dims dims) : present(true), dtype(type), shape(std::move(dims)) {}

  /// All of it, contents included.
  static TensorInfo of_constant(const Tensor& tensor);
  /// Its type and shape alone.
  static TensorInfo like(const Tensor& tensor) { return {tensor.dtype(), to_dims(tensor.shape())}; }
  /// Its type alone.
  static TensorInfo of_unknown_rank(DType dtype);

  explicit operator bool() const { return present; }
  int rank() const { return static_cast<int>(shape.size()); }
  /// A negative axis counts from the last. Throws ModelError if there is no such axis.
  const Dim& dim(int64_t axis) const;

  bool present = false;
  DType dtype = DType::kFloat32;
  /// False where only a run will know the rank. `shape` is then one symbol, the element count.
  bool has_rank = true;
  Dims shape;
  /// The contents, where they are known.
  Tensor constant;
  /// The contents of a small int64 tensor, in row-major order, where some are symbols.
  std::optional<Dims> elements;
};

/// As in "float32[batch, 3, 224]".
std::string describe(const TensorInfo& info);

/// Turns a negative axis into its positive twin. Throws ModelError if it is out of range.
int normalise_axis(int64_t axis, int rank);

}  // namespace tapetum
