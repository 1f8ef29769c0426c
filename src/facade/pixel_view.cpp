#include "facade/pixel_view.h"

#include <algorithm>

#include "base/error.h"
#include "media/colour.h"

namespace tapetum {

Image copy_as_rgb(const PixelView& view) {
  const auto [height, width, channels] = view.shape;
  const auto [row_step, pixel_step, channel_step] = view.strides;
  if (channels < 1 || channels > 4)
    fail<InputError>("an image has 1 to 4 channels, not {}", channels);
  Image image = Image::blank(checked_size(width, height));
  const int64_t colour_step = channels < 3 ? 0 : channel_step;
  for (int64_t y = 0; y < height; ++y) {
    const uint8_t* row = view.data + y * row_step;
    uint8_t* out = image.row(y);
    if (channels == 3 && pixel_step == 3 && channel_step == 1) {
      std::copy_n(row, image.row_bytes(), out);
      continue;
    }
    for (int64_t x = 0; x < width; ++x) {
      const uint8_t* pixel = row + x * pixel_step;
      const uint8_t alpha = channels % 2 == 0 ? pixel[(channels - 1) * channel_step] : 255;
      for (int colour = 0; colour < 3; ++colour) {
        const uint8_t value = pixel[colour * colour_step];
        *out++ = alpha == 255 ? value : blend(255, value, alpha);
      }
    }
  }
  return image;
}

}  // namespace tapetum
