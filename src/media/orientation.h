#pragma once

#include <string_view>

#include "media/image.h"

namespace tapetum {

inline constexpr std::string_view kExifPrefix("Exif\0\0", 6);

constexpr int orientation_or_default(int64_t value) { return value >= 1 && value <= 8 ? value : 1; }

/// The orientation in an EXIF block, with or without its "Exif" prefix. Like viewers, takes a
/// missing, damaged or senseless one to mean 1.
int exif_orientation(std::string_view exif);

constexpr bool swaps_sides(int orientation) { return orientation >= 5; }

/// An RGB image stored with an orientation from 1 to 8, as it is meant to be seen.
Image turn_upright(Image image, int orientation);

}  // namespace tapetum
