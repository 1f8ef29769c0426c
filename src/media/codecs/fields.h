#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace tapetum {

/// Reads the integers of a binary header. Past the end of the bytes, everything reads as zero.
class Fields {
 public:
  Fields(std::string_view bytes, std::endian order) : bytes_(bytes), order_(order) {}

  bool holds(size_t offset, size_t length) const {
    return offset <= bytes_.size() && length <= bytes_.size() - offset;
  }

  /// An unsigned integer of up to four bytes.
  uint32_t number(size_t offset, size_t length) const {
    if (!holds(offset, length)) return 0;
    uint32_t value = 0;
    for (size_t i = 0; i < length; ++i) {
      const size_t place = order_ == std::endian::big ? i : length - 1 - i;
      value = value << 8 | static_cast<uint8_t>(bytes_[offset + place]);
    }
    return value;
  }

  uint8_t u8(size_t offset) const { return number(offset, 1); }
  uint16_t u16(size_t offset) const { return number(offset, 2); }
  uint32_t u32(size_t offset) const { return number(offset, 4); }

 private:
  std::string_view bytes_;
  std::endian order_;
};

}  // namespace tapetum
