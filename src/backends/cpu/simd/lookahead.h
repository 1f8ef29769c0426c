#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"

namespace tapetum::cpu {

inline constexpr int64_t kCacheLine = 64;

/// Asks for `count` floats to be brought into the second-level cache.
inline void prefetch(const float* data, int64_t count) {
  for (int64_t i = 0; i < count; i += kCacheLine / sizeof(float))
    __builtin_prefetch(data + i, 0, 2);
}

/// Memory that will be needed next. Products fetch a little of it for each tile that they compute,
/// so that waiting for memory hides behind arithmetic.
class Lookahead {
 public:
  /// Ranges past the first few are ignored.
  void add(const float* data, int64_t count) {
    if (added_ == ranges_.size()) return;
    ranges_[added_++] = {data, count};
    total_ += count;
  }

  /// Lets the next product fetch this share of all that was added.
  void allow(double share) {
    allowance_ = static_cast<int64_t>(share * static_cast<double>(total_));
  }
  /// How much to fetch at a time, to use the allowance in that many steps.
  int64_t portion(int64_t steps) const {
    return round_up(allowance_ / steps + 1, kCacheLine / sizeof(float));
  }

  void fetch(int64_t count) {
    if (next_ == added_) return;
    Range& range = ranges_[next_];
    count = std::min(count, range.count);
    prefetch(range.data, count);
    range = {range.data + count, range.count - count};
    if (range.count == 0) ++next_;
  }

 private:
  struct Range {
    const float* data;
    int64_t count;
  };

  std::array<Range, 8> ranges_{};
  size_t added_ = 0;
  size_t next_ = 0;
  int64_t total_ = 0;
  int64_t allowance_ = 0;
};

}  // namespace tapetum::cpu
