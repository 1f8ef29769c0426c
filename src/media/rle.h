#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "media/compact_mask.h"

namespace tapetum {

/// COCO's run lengths: down each column in turn, background first, so the first may be 0.
/// Note that COCO writes the size beside them as [height, width].
std::vector<uint32_t> encode_rle(const CompactMask& mask);
std::vector<uint32_t> encode_rle(const Mask& mask);
/// Throws InputError unless the counts sum to the number of pixels.
Mask decode_rle(std::span<const uint32_t> counts, Size size);

/// The counts as the string that pycocotools reads and writes.
std::string compress_rle(std::span<const uint32_t> counts);
/// Throws InputError if the text is not such a string.
std::vector<uint32_t> decompress_rle(std::string_view text);

}  // namespace tapetum
