#include "media/rle.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "base/text.h"

namespace tapetum {
namespace {

// A compressed count is a signed number in groups of five bits, lowest first, one to a character.
constexpr int kGroupBits = 5;
constexpr int kGroupMask = 0x1f;
constexpr int kSignBit = 0x10;
constexpr int kMoreBit = 0x20;
constexpr int kMostGroups = 7;

/// From the fourth on, a count is stored as its difference from the last of the same value.
int64_t prediction(std::span<const uint32_t> earlier) {
  return earlier.size() > 2 ? earlier[earlier.size() - 2] : 0;
}

/// Where the mask differs from the pixel above, as places in COCO's order. Background lies above
/// the first row and below the last.
std::vector<uint32_t> changes_down_columns(const CompactMask& mask) {
  std::vector<uint32_t> changes;
  std::vector<int> above;
  std::vector<int> row;
  std::vector<int> both;
  auto next = mask.stretches.begin();
  for (int y = 0; y <= mask.height; ++y) {
    row.clear();
    for (; next != mask.stretches.end() && next->y == y; ++next) {
      row.insert(row.end(), {next->begin, next->end});
    }
    // Between each pair of the two rows' edges, just one of the rows is foreground.
    both.clear();
    std::merge(above.begin(), above.end(), row.begin(), row.end(), std::back_inserter(both));
    for (size_t i = 0; i < both.size(); i += 2) {
      for (int x = both[i]; x < both[i + 1]; ++x) changes.push_back(x * mask.height + y);
    }
    std::swap(above, row);
  }
  std::sort(changes.begin(), changes.end());
  return changes;
}

/// Reads the number that starts at `position` and moves past it.
int64_t read_number(std::string_view text, size_t& position) {
  int64_t value = 0;
  for (int shift = 0; shift < kMostGroups * kGroupBits; shift += kGroupBits) {
    if (position == text.size()) fail<InputError>("the RLE string ends in the middle of a count");
    const int code = text[position++] - '0';
    if (code < 0 || code > (kMoreBit | kGroupMask)) {
      fail<InputError>("character {} of the RLE string, {}, is not one that COCO uses", position,
                       quote(text.substr(position - 1, 1)));
    }
    value |= int64_t{code & kGroupMask} << shift;
    if ((code & kMoreBit) != 0) continue;
    return (code & kSignBit) != 0 ? value - (int64_t{1} << (shift + kGroupBits)) : value;
  }
  fail<InputError>("the count at character {} of the RLE string is too long", position);
}

}  // namespace

std::vector<uint32_t> encode_rle(const CompactMask& mask) {
  // Foreground that runs on from one column into the next changes twice in one place.
  std::vector<uint32_t> ends;
  for (const uint32_t place : changes_down_columns(mask)) {
    if (!ends.empty() && ends.back() == place) {
      ends.pop_back();
    } else {
      ends.push_back(place);
    }
  }
  const uint32_t pixels = mask.width * mask.height;
  if (ends.empty() || ends.back() != pixels) ends.push_back(pixels);
  std::adjacent_difference(ends.begin(), ends.end(), ends.begin());
  return ends;
}

std::vector<uint32_t> encode_rle(const Mask& mask) { return encode_rle(CompactMask::of(mask)); }

Mask decode_rle(std::span<const uint32_t> counts, Size size) {
  checked_size(size.width, size.height);
  const int64_t pixels = int64_t{size.width} * size.height;
  const int64_t total = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  if (total != pixels) {
    fail<InputError>("the RLE counts sum to {}, but a mask of size [{}, {}] has {} pixels", total,
                     size.height, size.width, pixels);
  }
  // Mark where each column changes, then carry the marks down a whole row at a time.
  Mask mask = Mask::blank(size);
  int64_t start = 0;
  for (size_t run = 0; run < counts.size(); ++run) {
    const int64_t end = start + counts[run];
    while (run % 2 == 1 && start < end) {
      const int64_t x = start / size.height;
      const int64_t bottom = end - x * size.height;
      mask.row(start % size.height)[x] ^= 1;
      if (bottom < size.height) mask.row(bottom)[x] ^= 1;
      start = (x + 1) * size.height;
    }
    start = end;
  }
  for (int y = 1; y < size.height; ++y) {
    std::transform(mask.row(y - 1), mask.row(y), mask.row(y), mask.row(y), std::bit_xor<>());
  }
  return mask;
}

std::string compress_rle(std::span<const uint32_t> counts) {
  std::string text;
  for (size_t i = 0; i < counts.size(); ++i) {
    int64_t value = counts[i] - prediction(counts.first(i));
    for (bool more = true; more;) {
      const int group = value & kGroupMask;
      value >>= kGroupBits;
      more = value != ((group & kSignBit) != 0 ? -1 : 0);
      text.push_back('0' + group + (more ? kMoreBit : 0));
    }
  }
  return text;
}

std::vector<uint32_t> decompress_rle(std::string_view text) {
  std::vector<uint32_t> counts;
  for (size_t position = 0; position < text.size();) {
    const int64_t count = read_number(text, position) + prediction(counts);
    if (count < 0 || count > std::numeric_limits<uint32_t>::max()) {
      fail<InputError>("run {} of the RLE string has an impossible length of {}", counts.size() + 1,
                       count);
    }
    counts.push_back(count);
  }
  return counts;
}

}  // namespace tapetum
