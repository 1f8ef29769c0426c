#pragma once

#include <cstdint>

#include "backends/cpu/simd/vectors.h"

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

/// out = activation(left * right + bias) + residual
struct Product {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  ConstRows left;
  /// The right matrix as consecutive panels. Each is [depth][panel_width], but the last is only as
  /// wide as its columns, rounded up to whole vectors and padded with zeros.
  const float* panels;
  Rows out;
  /// Padded like a row of the panels. May be null, as may `residual`.
  const float* bias = nullptr;
  Unary activation = Unary::kIdentity;
  ConstRows residual;
};

struct ProductRoutines {
  int lanes;
  int tile_rows;
  int panel_width;
  /// An element's result does not depend on which other rows and columns are computed with it.
  void (*multiply)(const Product& product);
  /// Multiplies and adds in registers alone, to find the machine's peak. Returns the operations.
  double (*exercise)(int64_t rounds);
};

const ProductRoutines& product_routines(Isa isa);

}  // namespace tapetum::cpu
