#include "graph/tensor_info.h"

#include "base/error.h"

namespace tapetum {

TensorInfo TensorInfo::of_constant(const Tensor& tensor) {
  if (!tensor) return {};
  TensorInfo info = like(tensor);
  info.constant = tensor;
  return info;
}

TensorInfo TensorInfo::of_unknown_rank(DType dtype) {
  TensorInfo info(dtype, {Dim::unknown()});
  info.has_rank = false;
  return info;
}

const Dim& TensorInfo::dim(int64_t axis) const { return shape[normalise_axis(axis, rank())]; }

std::string describe(const TensorInfo& info) {
  if (!info) return "nothing";
  return std::string(name_of(info.dtype)) + (info.has_rank ? to_string(info.shape) : "[...]");
}

int normalise_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail<ModelError>("there is no axis {} at rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace tapetum
