#include "media/warp/remap.h"

#include <array>

#include "base/error.h"

namespace tapetum {

Image remap(const Image& source, std::span<const float> places, Size size) {
  validate_rgb(source);
  Image result = Image::blank(size);
  const size_t count = result.pixels.size() / 3;
  if (places.size() != 2 * count) {
    fail<InputError>("{} numbers cannot place {} pixels", places.size(), count);
  }
  static constexpr std::array<uint8_t, 3> kBlack{};
  const int width = source.width;
  const int height = source.height;
  const uint8_t* const from = source.pixels.data();
  const auto at = [=](int64_t x, int64_t y) {
    return x >= 0 && x < width && y >= 0 && y < height ? from + 3 * (y * width + x) : kBlack.data();
  };
  uint8_t* to = result.pixels.data();
  for (size_t i = 0; i < count; ++i, to += 3) {
    const float x = places[2 * i];
    const float y = places[2 * i + 1];
    if (!(x > -1 && x < width && y > -1 && y < height)) continue;
    const int left = x < 0 ? -1 : static_cast<int>(x);
    const int top = y < 0 ? -1 : static_cast<int>(y);
    // In 2048ths, so that a sum of four products fits in 32 bits.
    const auto across = static_cast<int>((x - left) * 2048);
    const auto down = static_cast<int>((y - top) * 2048);
    const std::array corners = {at(left, top), at(left + 1, top), at(left, top + 1),
                                at(left + 1, top + 1)};
    for (int channel = 0; channel < 3; ++channel) {
      const int upper = corners[0][channel] * (2048 - across) + corners[1][channel] * across;
      const int lower = corners[2][channel] * (2048 - across) + corners[3][channel] * across;
      to[channel] = (upper * (2048 - down) + lower * down + (1 << 21)) >> 22;
    }
  }
  return result;
}

}  // namespace tapetum
