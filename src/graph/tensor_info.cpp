#include "graph/tensor_info.h"

#include "base/error.h"

namespace tapetum {

TensorInfo TensorInfo::of_constant(const Tensor& tensor) {
  if (!tensor) return {};
  TensorInfo info = like(tensor);
  info.constant = tensor;
  return info;
}

const Dim& TensorInfo::dim(int64_t axis) const { return shape[normalise_axis(axis, rank())]; }

std::string describe(const TensorInfo& info) {
  return info ? std::string(name_of(info.dtype)) + to_string(info.shape) : "nothing";
}

int normalise_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail<ModelError>("there is no axis {} at rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace tapetum
