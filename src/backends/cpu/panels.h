#pragma once

#include "backends/cpu/simd/product.h"

namespace tapetum::cpu {

/// Arranges the right matrix of a product as Product::panels describes.
class PanelPacker {
 public:
  PanelPacker(Isa isa, Format format, int64_t depth, int64_t columns);

  int64_t panels() const;
  /// The columns, rounded up to whole vectors.
  int64_t padded_columns() const;
  /// The words of each column.
  int64_t words() const { return words_; }

  /// Packs panel `index` of a matrix stored [columns][depth]. `packed` holds all the panels.
  void pack_transposed(ConstRows matrix, int64_t index, float* packed) const;
  /// Likewise for one stored [depth][columns], in Format::kFp32 only.
  void pack(ConstRows matrix, int64_t index, float* packed) const;

 private:
  struct Panel {
    int64_t first_column;
    int64_t columns;
    Rows rows;
  };

  Panel start(int64_t index, float* packed) const;

  Isa isa_;
  Format format_;
  const ProductRoutines& products_;
  int64_t depth_;
  int64_t words_;
  int64_t columns_;
};

}  // namespace tapetum::cpu
