#include "backends/cpu/arenas.h"

#include <gtest/gtest.h>

namespace tapetum::test {
namespace {

TEST(Arenas, OnlyLargeOnesPassBetweenPrograms) {
  constexpr size_t kLarge = size_t{100} << 20;
  cpu::Arenas second;
  {
    cpu::Arenas first;
    first.give_back(std::make_unique<Buffer>(64));
    EXPECT_EQ(second.take(64), nullptr);
    EXPECT_NE(first.take(64), nullptr);

    for (const size_t size : {3 * kLarge, kLarge, 2 * kLarge}) {
      first.give_back(std::make_unique<Buffer>(size));
    }
    EXPECT_EQ(second.take(64), nullptr);
    EXPECT_EQ(second.take(kLarge + 1)->size(), 2 * kLarge);
    EXPECT_EQ(second.take(4 * kLarge)->size(), 3 * kLarge);
  }
  EXPECT_EQ(second.take(kLarge), nullptr);
}

}  // namespace
}  // namespace tapetum::test
