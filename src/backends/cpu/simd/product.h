#pragma once

#include <cstdint>

#include "backends/cpu/format.h"
#include "backends/cpu/simd/lookahead.h"
#include "backends/cpu/simd/rows.h"
#include "backends/cpu/simd/vectors.h"

namespace tapetum::cpu {

/// out = activation(left * right + bias) + residual
struct Product {
  int64_t rows;
  /// In words: see words_of.
  int64_t depth;
  int64_t columns;
  ConstRows left;
  /// The right matrix as consecutive panels. Each is [depth][panel_width], but the last is only as
  /// wide as its columns, rounded up to whole vectors and padded with zeros.
  const float* panels;
  Rows out;
  /// Padded like a row of the panels. May be null, as may `residual` and `lookahead`.
  const float* bias = nullptr;
  Unary activation = Unary::kIdentity;
  ConstRows residual;
  Lookahead* lookahead = nullptr;
};

struct ProductRoutines {
  int lanes;
  int tile_rows;
  int panel_width;
  /// This many rows repay the fetching of each weight.
  int block_rows;
  /// An element's result does not depend on which other rows and columns are computed with it.
  void (*multiply)(const Product& product);
  /// Multiplies and adds in registers alone, to find the machine's peak. Returns the operations.
  double (*exercise)(int64_t rounds);
};

const ProductRoutines& product_routines(Isa isa, Format format);

}  // namespace tapetum::cpu
