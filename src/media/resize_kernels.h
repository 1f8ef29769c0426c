#pragma once

#include <cstdint>

#include "media/image.h"
#include "media/resize_filter.h"

namespace tapetum {

/// Fills rows `begin` to `end` of `result`, which is as high as `image`.
void filter_across(const Image& image, const ResizeFilter& filter, int64_t begin, int64_t end,
                   Image& result);

/// Fills rows `begin` to `end` of `result`, which is as wide as `image`.
void filter_down(const Image& image, const ResizeFilter& filter, int64_t begin, int64_t end,
                 Image& result);

}  // namespace tapetum
