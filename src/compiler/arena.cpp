#include "compiler/arena.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"

namespace tapetum {

ArenaLayout plan_arena(std::span<const Lifetime> blocks, int64_t alignment) {
  // Largest first, each in the lowest gap that fits: small blocks fill what the large leave.
  std::vector<size_t> by_size(blocks.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::stable_sort(by_size.begin(), by_size.end(),
                   [&](size_t a, size_t b) { return blocks[a].size > blocks[b].size; });

  ArenaLayout layout{std::vector<int64_t>(blocks.size()), 0};
  std::vector<size_t> by_offset;
  for (const size_t index : by_size) {
    const Lifetime& block = blocks[index];
    int64_t offset = 0;
    for (const size_t other : by_offset) {
      if (blocks[other].last < block.first || blocks[other].first > block.last) continue;
      if (offset + block.size <= layout.offsets[other]) break;
      offset = std::max(offset, round_up(layout.offsets[other] + blocks[other].size, alignment));
    }
    layout.offsets[index] = offset;
    layout.size = std::max(layout.size, round_up(offset + block.size, alignment));
    const auto position =
        std::partition_point(by_offset.begin(), by_offset.end(),
                             [&](size_t other) { return layout.offsets[other] <= offset; });
    by_offset.insert(position, index);
  }
  return layout;
}

}  // namespace tapetum
