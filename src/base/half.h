#pragma once

#include <bit>
#include <cstdint>

namespace tapetum {

/// IEEE 754 binary16, for storage. Conversion rounds to nearest, ties to even.
struct Float16 {
  uint16_t bits = 0;

  Float16() = default;

  explicit Float16(float value) {
    constexpr uint32_t kInfinity = 0x7f800000;
    constexpr uint32_t kRoundsToInfinity = 0x477ff000;  // 65520
    constexpr uint32_t kSmallestNormal = 0x38800000;    // 2^-14
    constexpr uint32_t kExponentShift = (127 - 15) << 23;
    const auto raw = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = raw & 0x7fffffff;
    uint32_t narrow = 0;
    if (magnitude >= kRoundsToInfinity) {
      narrow = magnitude > kInfinity ? 0x7e00 : 0x7c00;
    } else if (magnitude < kSmallestNormal) {
      // Floats near one half are 2^-24 apart, as subnormals are, so the addition rounds for us.
      narrow = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7ff;
    } else {
      narrow = (magnitude - kExponentShift + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    }
    bits = static_cast<uint16_t>(((raw >> 16) & 0x8000) | narrow);
  }

  operator float() const {
    const uint32_t sign = static_cast<uint32_t>(bits & 0x8000) << 16;
    const uint32_t magnitude = bits & 0x7fff;
    if (magnitude >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000 | (magnitude << 13));
    const uint32_t wide = magnitude < 0x400
                              ? std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
                              : (magnitude << 13) + ((127 - 15) << 23);
    return std::bit_cast<float>(sign | wide);
  }
};

/// The upper half of a float. Conversion rounds to nearest, ties to even.
struct BFloat16 {
  uint16_t bits = 0;

  BFloat16() = default;

  explicit BFloat16(float value) {
    const auto raw = std::bit_cast<uint32_t>(value);
    const bool is_nan = (raw & 0x7fffffff) > 0x7f800000;
    bits =
        static_cast<uint16_t>((is_nan ? raw | 0x400000 : raw + 0x7fff + ((raw >> 16) & 1)) >> 16);
  }

  operator float() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }
};

}  // namespace tapetum
