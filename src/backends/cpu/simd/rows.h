#pragma once

#include <cstdint>

namespace tapetum::cpu {

/// A matrix whose rows are `stride` floats apart.
template <class Float>
struct Strided {
  Float* data = nullptr;
  int64_t stride = 0;

  Float* row(int64_t index) const { return data + index * stride; }
  Strided from(int64_t first_row, int64_t first_column) const {
    return data == nullptr ? *this : Strided{row(first_row) + first_column, stride};
  }
  operator Strided<const float>() const { return {data, stride}; }
};

using Rows = Strided<float>;
using ConstRows = Strided<const float>;

}  // namespace tapetum::cpu
