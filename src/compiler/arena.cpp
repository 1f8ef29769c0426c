#include "compiler/arena.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "base/arithmetic.h"

namespace tapetum {
namespace {

/// Finds the added blocks that are needed during some steps, without visiting all the others.
class Timeline {
 public:
  explicit Timeline(std::span<const Lifetime> blocks)
      : blocks_(blocks), leaves_(std::bit_ceil(blocks.size())), tree_(2 * leaves_) {}

  void add(size_t index) {
    for (size_t node = leaves_ + index; node > 0; node /= 2) {
      tree_[node].first = std::min(tree_[node].first, blocks_[index].first);
      tree_[node].last = std::max(tree_[node].last, blocks_[index].last);
    }
  }

  void find(const Lifetime& during, std::vector<size_t>& found, size_t node = 1) const {
    if (tree_[node].last < during.first || tree_[node].first > during.last) return;
    if (node >= leaves_) {
      found.push_back(node - leaves_);
      return;
    }
    find(during, found, 2 * node);
    find(during, found, (2 * node) + 1);
  }

 private:
  /// The steps that the blocks under a node cover: few, as blocks come in about their steps' order.
  struct Steps {
    int64_t first = std::numeric_limits<int64_t>::max();
    int64_t last = std::numeric_limits<int64_t>::min();
  };

  std::span<const Lifetime> blocks_;
  size_t leaves_;
  std::vector<Steps> tree_;
};

}  // namespace

ArenaLayout plan_arena(std::span<const Lifetime> blocks, int64_t alignment) {
  // Largest first, each in the lowest gap that fits: small blocks fill what the large leave.
  std::vector<size_t> by_size(blocks.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::stable_sort(by_size.begin(), by_size.end(),
                   [&](size_t a, size_t b) { return blocks[a].size > blocks[b].size; });

  ArenaLayout layout{std::vector<int64_t>(blocks.size()), 0};
  Timeline placed(blocks);
  std::vector<size_t> neighbours;
  for (const size_t index : by_size) {
    const Lifetime& block = blocks[index];
    neighbours.clear();
    placed.find(block, neighbours);
    std::ranges::sort(neighbours, {}, [&](size_t other) { return layout.offsets[other]; });
    int64_t offset = 0;
    for (const size_t other : neighbours) {
      if (offset + block.size <= layout.offsets[other]) break;
      offset = std::max(offset, round_up(layout.offsets[other] + blocks[other].size, alignment));
    }
    layout.offsets[index] = offset;
    layout.size = std::max(layout.size, round_up(offset + block.size, alignment));
    placed.add(index);
  }
  return layout;
}

}  // namespace tapetum
