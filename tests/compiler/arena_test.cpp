#include "compiler/arena.h"

#include <gtest/gtest.h>

#include <random>

namespace tapetum {
namespace {

TEST(Arena, AChainNeedsOnlyTwoNeighbours) {
  const std::vector<Lifetime> chain = {{100, 0, 1}, {100, 1, 2}, {100, 2, 3}, {100, 3, 4}};
  EXPECT_EQ(plan_arena(chain, 64).size, 256);
}

TEST(Arena, BlocksAliveTogetherNeverOverlap) {
  std::mt19937 random(3);
  std::vector<Lifetime> blocks;
  for (int i = 0; i < 300; ++i) {
    const int64_t first = random() % 100;
    blocks.push_back({static_cast<int64_t>(random() % 5000), first,
                      first + static_cast<int64_t>(random() % 12)});
  }
  const ArenaLayout layout = plan_arena(blocks, 64);
  for (size_t a = 0; a < blocks.size(); ++a) {
    ASSERT_EQ(layout.offsets[a] % 64, 0);
    ASSERT_LE(layout.offsets[a] + blocks[a].size, layout.size);
    for (size_t b = 0; b < a; ++b) {
      if (blocks[a].last < blocks[b].first || blocks[b].last < blocks[a].first) continue;
      ASSERT_TRUE(layout.offsets[a] + blocks[a].size <= layout.offsets[b] ||
                  layout.offsets[b] + blocks[b].size <= layout.offsets[a]);
    }
  }
}

}  // namespace
}  // namespace tapetum
