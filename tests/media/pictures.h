#pragma once

#include <gtest/gtest.h>

#include <bit>
#include <string>
#include <vector>

#include "media/colour.h"
#include "media/image.h"
#include "media/mask.h"

namespace tapetum::test {

/// Random pixels, the same in every run.
Image noise(Size size, int channels = 3);
/// Smooth enough to survive lossy coding, and different under every turn and flip.
Image gradient(Size size);
Image row_of(const std::vector<Rgb>& colours);
Rgb pixel_at(const Image& image, int x, int y);
/// Passes if the shapes are equal and no sample differs by more than `tolerance`.
testing::AssertionResult alike(const Image& actual, const Image& expected, int tolerance = 0);

/// '#' is foreground.
Mask mask_of(const std::vector<std::string>& rows);
Mask random_mask(Size size, double density);

/// The bytes of an integer.
std::string field(int64_t value, int length, std::endian order = std::endian::little);
/// An EXIF block, without a prefix, whose second entry is the orientation.
std::string exif_block(int orientation, std::endian order = std::endian::little);

}  // namespace tapetum::test
