#include "backends/tenstorrent/plan/form.h"

#include <array>

#include "base/arithmetic.h"

namespace tapetum::tenstorrent {
namespace {

int64_t height_of(const Shape& shape) { return shape.size() < 2 ? 1 : shape[shape.size() - 2]; }

}  // namespace

std::string_view name_of(Element element) {
  constexpr std::array<std::string_view, 4> kNames = {"bfloat8_b", "bfloat16", "float32", "uint32"};
  return kNames[static_cast<int>(element)];
}

std::string_view name_of(Layout layout) {
  return layout == Layout::kTiled ? "TILE_LAYOUT" : "ROW_MAJOR_LAYOUT";
}

int64_t stored_bytes(const Form& form) {
  constexpr int64_t kRowAlignment = 64;
  constexpr std::array<int64_t, 4> kTileBytes = {1088, 2048, 4096, 4096};
  const int64_t tile = kTileBytes[static_cast<int>(form.element)];
  const Shape rows = as_rows(form.shape);
  if (form.layout == Layout::kRowMajor) {
    return rows[0] * round_up(rows[1] * tile / (kTile * kTile), kRowAlignment);
  }
  const int64_t height = height_of(form.shape);
  return rows[0] / height * ceil_div(height, kTile) * ceil_div(rows[1], kTile) * tile;
}

Shape as_rows(const Shape& shape) {
  if (shape.empty()) return {1, 1};
  return {element_count({shape.data(), shape.size() - 1}), shape.back()};
}

bool same_tiles(const Shape& one, const Shape& other) {
  if (as_rows(one) != as_rows(other)) return false;
  return height_of(one) == height_of(other) ||
         (height_of(one) % kTile == 0 && height_of(other) % kTile == 0);
}

}  // namespace tapetum::tenstorrent
