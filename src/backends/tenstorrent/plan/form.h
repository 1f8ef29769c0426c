#pragma once

#include <string_view>

#include "base/tensor.h"

namespace tapetum::tenstorrent {

/// A tile holds this many rows and columns of a tensor's last two axes.
inline constexpr int64_t kTile = 32;

/// In kBfloat8, each 16 values share an exponent. kUInt32 is for indices.
enum class Element { kBfloat8, kBfloat16, kFloat32, kUInt32 };
enum class Layout { kRowMajor, kTiled };

/// How the card holds a tensor.
struct Form {
  Shape shape;
  Element element;
  Layout layout;

  bool operator==(const Form&) const = default;
};

/// The names in the module `ttnn`.
std::string_view name_of(Element element);
std::string_view name_of(Layout layout);

/// With the padding of its tiles or rows.
int64_t stored_bytes(const Form& form);

/// [everything else, the last axis].
Shape as_rows(const Shape& shape);
/// Whether tiles of one shape are already tiles of the other.
bool same_tiles(const Shape& one, const Shape& other);

}  // namespace tapetum::tenstorrent
