#include "media/warp/remap.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/error.h"

namespace tapetum {
namespace {

TEST(Remap, BlendsNeighboursAndIsBlackOutside) {
  const Image source{2, 2, 3, {0, 10, 255, 100, 10, 255, 40, 10, 255, 60, 10, 255}};
  const std::vector<float> places = {1, 0, 0.5F, 0.5F, 1.5F, 1, 0, -0.5F, 2, 0, NAN, 0};
  const std::vector<uint8_t> expected = {100, 10, 255, 50, 10, 255, 30, 5, 128,
                                         0,   5,  128, 0,  0,  0,   0,  0, 0};
  EXPECT_EQ(remap(source, places, {3, 2}).pixels, expected);
  EXPECT_THROW(remap(source, places, {2, 2}), InputError);
}

}  // namespace
}  // namespace tapetum
