#include "backends/cpu/panels.h"

#include <algorithm>
#include <vector>

#include "backends/cpu/simd/narrow.h"
#include "base/arithmetic.h"

namespace tapetum::cpu {

PanelPacker::PanelPacker(Isa isa, Format format, int64_t depth, int64_t columns)
    : isa_(isa),
      format_(format),
      products_(product_routines(isa, format)),
      depth_(depth),
      words_(words_of(format, depth)),
      columns_(columns) {}

int64_t PanelPacker::panels() const { return ceil_div(columns_, products_.panel_width); }

int64_t PanelPacker::padded_columns() const { return round_up(columns_, products_.lanes); }

PanelPacker::Panel PanelPacker::start(int64_t index, float* packed) const {
  const int64_t first = index * products_.panel_width;
  const int64_t columns = std::min<int64_t>(products_.panel_width, columns_ - first);
  const Rows rows{packed + first * words_, round_up(columns, products_.lanes)};
  if (rows.stride != columns) std::fill_n(rows.data, words_ * rows.stride, 0.0F);
  return {first, columns, rows};
}

void PanelPacker::pack_transposed(ConstRows matrix, int64_t index, float* packed) const {
  const auto [first, columns, rows] = start(index, packed);
  ConstRows source = matrix.from(first, 0);
  std::vector<float> narrowed;
  if (format_ != Format::kFp32) {
    narrowed.resize(columns * words_);
    for (int64_t i = 0; i < columns; ++i)
      narrow_routines(isa_, format_).right(source.row(i), depth_, &narrowed[i * words_]);
    source = {narrowed.data(), words_};
  }
  vector_routines(isa_).transpose(source.data, source.stride, columns, words_, rows.data,
                                  rows.stride);
}

void PanelPacker::pack(ConstRows matrix, int64_t index, float* packed) const {
  const auto [first, columns, rows] = start(index, packed);
  for (int64_t level = 0; level < depth_; ++level) {
    std::copy_n(matrix.row(level) + first, columns, rows.row(level));
  }
}

}  // namespace tapetum::cpu
