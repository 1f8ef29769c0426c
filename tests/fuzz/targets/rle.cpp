#include "media/rle.h"

#include <numeric>

#include "fuzz/target.h"

namespace tapetum::fuzz::rle {
namespace {

/// The first byte is the height, and the width is whatever the counts after it then need.
bool read(std::string_view bytes) {
  if (bytes.empty()) return false;
  return accepts<InputError>([&] {
    const std::vector<uint32_t> counts = decompress_rle(bytes.substr(1));
    expect(decompress_rle(compress_rle(counts)) == counts, "counts come back from their string");
    const int height = static_cast<uint8_t>(bytes[0]);
    const int64_t pixels = std::accumulate(counts.begin(), counts.end(), int64_t{0});
    constexpr int64_t kWidest = 256;
    const auto width = static_cast<int>(std::min(pixels / std::max(height, 1), kWidest));
    const Mask mask = decode_rle(counts, {width, height});
    int64_t foreground = 0;
    for (size_t run = 1; run < counts.size(); run += 2) foreground += counts[run];
    expect(area(mask) == foreground, "every second run is foreground");
    expect(decode_rle(encode_rle(mask), mask.size()) == mask, "a mask comes back from its counts");
  });
}

Strings seeds() {
  Strings inputs;
  for (const int side : {1, 4, 40}) {
    Mask mask = Mask::blank({side, side});
    for (int y = 0; y < side; ++y) std::fill_n(mask.row(y), y % 7, 1);
    inputs.push_back(static_cast<char>(side) + compress_rle(encode_rle(mask)));
  }
  return inputs;
}

const Registration registration({"rle", read, seeds, words_in("oooooo3 PPPPPP@ O")});

}  // namespace
}  // namespace tapetum::fuzz::rle
