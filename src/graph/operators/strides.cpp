#include "graph/operators/strides.h"

#include <cstring>

#include "graph/operators/references.h"

namespace tapetum::operators {

Ints strides_of(std::span<const int64_t> shape) {
  Ints strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Ints broadcast_strides(std::span<const int64_t> shape, size_t rank) {
  Ints strides = strides_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

RowWalk::RowWalk(std::span<const int64_t> shape, const std::vector<Ints>& strides)
    : count_(element_count(shape)) {
  for (size_t i = shape.size(); i-- > 0;) {
    if (shape[i] == 1) continue;
    Axis axis{shape[i]};
    bool continues = !outer_.empty();
    for (size_t operand = 0; operand < strides.size(); ++operand) {
      axis.strides.at(operand) = strides[operand][i];
      continues =
          continues && axis.strides[operand] == outer_.back().strides[operand] * outer_.back().size;
    }
    if (continues) {
      outer_.back().size *= axis.size;
    } else {
      outer_.push_back(axis);
    }
  }
  if (outer_.empty()) return;
  row_ = outer_.front();
  outer_.erase(outer_.begin());
}

RowWalk RowWalk::broadcasting(const Tensor& output, std::span<const Tensor> operands) {
  std::vector<Ints> strides;
  for (const Tensor& operand : operands) {
    strides.push_back(broadcast_strides(operand.shape(), output.rank()));
  }
  return {output.shape(), strides};
}

void copy_strided(const Tensor& source, std::span<const int64_t> shape, const Ints& strides,
                  int64_t offset, Tensor& output) {
  RowWalk row(shape, {strides});
  const int64_t length = row.length();
  const int64_t step = row.step(0);
  visit_element_size(source.dtype(), [&](auto size) {
    for (; row; row.next()) {
      const std::byte* from = source.bytes() + (offset + row.offset(0)) * size;
      std::byte* to = output.mutable_bytes() + row.position() * size;
      if (step == 1) {
        std::memcpy(to, from, length * size);
        continue;
      }
      for (int64_t i = 0; i < length; ++i) std::memcpy(to + i * size, from + i * step * size, size);
    }
  });
}

}  // namespace tapetum::operators
