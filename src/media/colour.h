#pragma once

#include <array>
#include <cstdint>

namespace tapetum {

using Rgb = std::array<uint8_t, 3>;

inline constexpr Rgb kWhite = {255, 255, 255};
inline constexpr Rgb kBlack = {0, 0, 0};

/// `over` laid on `under`, with an opacity from 0 to 255.
constexpr uint8_t blend(uint8_t under, uint8_t over, uint8_t opacity) {
  return (under * (255U - opacity) + over * opacity + 127U) / 255U;
}

inline void blend_pixel(uint8_t* pixel, const Rgb& colour, uint8_t opacity) {
  for (int channel = 0; channel < 3; ++channel) {
    pixel[channel] = blend(pixel[channel], colour[channel], opacity);
  }
}

/// The red that cyan ink and black ink leave, and likewise for the other channels.
constexpr uint8_t light_under_ink(uint8_t ink, uint8_t black) { return blend(255 - ink, 0, black); }

}  // namespace tapetum
