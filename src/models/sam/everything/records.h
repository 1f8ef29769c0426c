#pragma once

#include <string_view>

#include "models/sam/segmentation.h"

namespace tapetum {

/// Meta's `output_mode`, less "binary_mask", which JSON cannot hold.
enum class OutputMode { kUncompressedRle, kCocoRle };

/// Throws InputError for a name that is neither "uncompressed_rle" nor "coco_rle".
OutputMode parse_output_mode(std::string_view name);

/// What Sam::segment_everything() found, as the list of records that Meta's generator returns.
Json generator_records(const Segmentation& segmentation, OutputMode mode);

}  // namespace tapetum
