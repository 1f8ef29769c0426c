#include "media/orientation.h"

#include <algorithm>
#include <cstring>

#include "media/codecs/fields.h"

namespace tapetum {
namespace {

/// The stored side that a walk along the upright image meets in reverse.
bool reverses_x(int orientation) {
  return orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
}

bool reverses_y(int orientation) {
  return orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
}

void mirror(Image& image) {
  for (int y = 0; y < image.height; ++y) {
    uint8_t* left = image.row(y);
    uint8_t* right = left + image.row_bytes() - 3;
    for (; left < right; left += 3, right -= 3) std::swap_ranges(left, left + 3, right);
  }
}

void flip(Image& image) {
  for (int top = 0, bottom = image.height - 1; top < bottom; ++top, --bottom) {
    std::swap_ranges(image.row(top), image.row(top + 1), image.row(bottom));
  }
}

/// Works in squares small enough that their rows stay in the cache while columns are read.
Image transpose(const Image& stored, bool reverse_x, bool reverse_y) {
  constexpr int kSide = 64;
  Image upright = Image::blank({stored.height, stored.width});
  const int64_t step = (reverse_y ? -1 : 1) * static_cast<int64_t>(stored.row_bytes());
  for (int top = 0; top < upright.height; top += kSide) {
    for (int left = 0; left < upright.width; left += kSide) {
      const int count = std::min(kSide, upright.width - left);
      const uint8_t* first_row = stored.row(reverse_y ? stored.height - 1 - left : left);
      for (int y = top; y < std::min(top + kSide, upright.height); ++y) {
        const uint8_t* column = first_row + 3 * (reverse_x ? stored.width - 1 - y : y);
        uint8_t* out = upright.row(y) + 3 * left;
        for (int i = 0; i < count; ++i) std::memcpy(out + 3 * i, column + i * step, 3);
      }
    }
  }
  return upright;
}

}  // namespace

int exif_orientation(std::string_view exif) {
  constexpr int kOrientationTag = 0x0112;
  constexpr int kLongType = 4;
  constexpr int kEntryBytes = 12;
  while (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  const Fields fields(exif, exif.starts_with("MM") ? std::endian::big : std::endian::little);
  if (!fields.holds(0, 8) || fields.u16(2) != 42) return 1;
  const size_t directory = fields.u32(4);
  if (!fields.holds(directory, 2)) return 1;
  for (size_t i = 0; i < fields.u16(directory); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (!fields.holds(entry, kEntryBytes)) break;
    if (fields.u16(entry) != kOrientationTag) continue;
    const bool is_long = fields.u16(entry + 2) == kLongType;
    return orientation_or_default(is_long ? fields.u32(entry + 8) : fields.u16(entry + 8));
  }
  return 1;
}

Image turn_upright(Image image, int orientation) {
  if (swaps_sides(orientation)) {
    return transpose(image, reverses_x(orientation), reverses_y(orientation));
  }
  if (reverses_x(orientation)) mirror(image);
  if (reverses_y(orientation)) flip(image);
  return image;
}

}  // namespace tapetum
