#include "media/brush.h"

#include <algorithm>
#include <array>

namespace tapetum {
namespace {

constexpr int kBrushChannels = 4;
constexpr int kValueBits = 8;
/// The header offers four widths for a run's length, and each run picks one.
constexpr std::array kLengthBits = {3, 4, 8, 16};

/// The highest bit first.
class BitWriter {
 public:
  void write(uint32_t value, int bits) {
    while (bits-- > 0) {
      if (count_ % 8 == 0) bytes_.push_back(0);
      bytes_.back() |= (value >> bits & 1) << (7 - count_++ % 8);
    }
  }

  std::vector<uint8_t> take() { return std::move(bytes_); }

 private:
  std::vector<uint8_t> bytes_;
  size_t count_ = 0;
};

void write_run(BitWriter& bits, uint8_t value, size_t length) {
  while (length > 0) {
    const size_t piece = std::min(length, size_t{1} << kLengthBits.back());
    size_t choice = 0;
    while (piece > size_t{1} << kLengthBits[choice]) ++choice;
    bits.write(1, 1);  // One value, repeated.
    bits.write(choice, 2);
    bits.write(piece - 1, kLengthBits[choice]);
    bits.write(value, kValueBits);
    length -= piece;
  }
}

}  // namespace

std::vector<uint8_t> encode_brush(const Mask& mask) {
  BitWriter bits;
  bits.write(mask.pixels.size() * kBrushChannels, 32);
  bits.write(kValueBits - 1, 5);
  for (const int width : kLengthBits) bits.write(width - 1, 4);
  for (auto run = mask.pixels.begin(); run != mask.pixels.end();) {
    const auto end = std::find(run, mask.pixels.end(), *run ^ 1);
    write_run(bits, *run * 255, (end - run) * kBrushChannels);
    run = end;
  }
  return bits.take();
}

}  // namespace tapetum
