#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tapetum {

/// A block of memory that is needed from step `first` to step `last`, inclusive.
struct Lifetime {
  int64_t size;
  int64_t first;
  int64_t last;
};

struct ArenaLayout {
  std::vector<int64_t> offsets;
  int64_t size = 0;
};

/// Places the blocks so that any two needed at the same step are apart. Offsets are multiples of
/// `alignment`.
ArenaLayout plan_arena(std::span<const Lifetime> blocks, int64_t alignment);

}  // namespace tapetum
