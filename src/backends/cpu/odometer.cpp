#include "backends/cpu/odometer.h"

namespace tapetum::cpu {

View View::contiguous(const Shape& shape) {
  View view{shape, Shape(shape.size(), 1)};
  for (size_t axis = shape.size(); axis > 1; --axis) {
    view.strides[axis - 2] = view.strides[axis - 1] * shape[axis - 1];
  }
  return view;
}

View View::broadcast(const Shape& stored, const Shape& shape) {
  const View own = contiguous(stored);
  View view{shape, Shape(shape.size(), 0)};
  const size_t missing = shape.size() - stored.size();
  for (size_t axis = 0; axis < stored.size(); ++axis) {
    if (stored[axis] != 1) view.strides[missing + axis] = own.strides[axis];
  }
  return view;
}

View View::leading(int count) const {
  return {{sizes.begin(), sizes.end() - count}, {strides.begin(), strides.end() - count}};
}

View View::permuted(std::span<const int64_t> order) const {
  View view;
  for (const int64_t axis : order) {
    view.sizes.push_back(sizes[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

View View::simplified() const {
  View view;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 1) continue;
    if (!view.sizes.empty() && view.strides.back() == sizes[axis] * strides[axis]) {
      view.sizes.back() *= sizes[axis];
      view.strides.back() = strides[axis];
    } else {
      view.sizes.push_back(sizes[axis]);
      view.strides.push_back(strides[axis]);
    }
  }
  return view;
}

}  // namespace tapetum::cpu
