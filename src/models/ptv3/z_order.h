#pragma once

#include <array>
#include <cstdint>

/// Codes along the Z-order curve. Dropping a code's last three bits halves its coordinates.
namespace tapetum::ptv3 {

inline constexpr uint64_t kEveryThirdBit = 0x1249249249249249;

/// Bit i goes to bit 3i.
constexpr uint64_t spread_bits(uint64_t x) {
  x = (x | x << 32) & 0x1F00000000FFFF;
  x = (x | x << 16) & 0x1F0000FF0000FF;
  x = (x | x << 8) & 0x100F00F00F00F00F;
  x = (x | x << 4) & 0x10C30C30C30C30C3;
  return (x | x << 2) & kEveryThirdBit;
}

constexpr int32_t gather_bits(uint64_t x) {
  x &= kEveryThirdBit;
  x = (x | x >> 2) & 0x10C30C30C30C30C3;
  x = (x | x >> 4) & 0x100F00F00F00F00F;
  x = (x | x >> 8) & 0x1F0000FF0000FF;
  x = (x | x >> 16) & 0x1F00000000FFFF;
  return static_cast<int32_t>((x | x >> 32) & 0x1FFFFF);
}

/// Bit i of x, y and z goes to bit 3i + 2, 3i + 1 and 3i.
constexpr int64_t z_order(uint64_t x, uint64_t y, uint64_t z) {
  return static_cast<int64_t>(spread_bits(x) << 2 | spread_bits(y) << 1 | spread_bits(z));
}

constexpr std::array<int32_t, 3> coordinates_of(uint64_t code) {
  return {gather_bits(code >> 2), gather_bits(code >> 1), gather_bits(code)};
}

/// The code along the curve that has x and y swapped.
constexpr int64_t transposed_code(uint64_t code) {
  return static_cast<int64_t>((code & kEveryThirdBit) | (code >> 1 & kEveryThirdBit << 1) |
                              (code << 1 & kEveryThirdBit << 2));
}

}  // namespace tapetum::ptv3
