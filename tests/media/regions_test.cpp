#include "media/regions.h"

#include <gmock/gmock.h>

#include <cmath>

#include "media/mask_logits.h"

namespace tapetum {
namespace {

CompactMask sketched(const std::vector<std::string>& rows) {
  Mask mask{static_cast<int>(rows[0].size()), static_cast<int>(rows.size())};
  for (const std::string& row : rows) {
    for (const char pixel : row) mask.pixels.push_back(pixel == '#' ? 1 : 0);
  }
  return CompactMask::of(mask);
}

TEST(Regions, SpecksGoButPixelsJoinAtCorners) {
  const CompactMask mask = sketched({"###....#", "#.#.....", "###.....", "...#..##"});
  EXPECT_EQ(without_specks(mask, 3), sketched({"###.....", "###.....", "###.....", "...#...."}));
  EXPECT_EQ(without_specks(mask, 1), mask);
  EXPECT_EQ(without_specks(sketched({"##...#", "......"}), 4), sketched({"##....", "......"}));
}

TEST(Regions, MasksUniteAndGoBackInTheirImage) {
  EXPECT_EQ(unite(sketched({"##..#", ".#..."}), sketched({"..#..", "###.#"})),
            sketched({"###.#", "###.#"}));
  const CompactMask moved = uncrop(sketched({"#.", "##"}), {1, 1, 3, 3}, {4, 3});
  EXPECT_EQ(moved, sketched({"....", ".#..", ".##."}));
  EXPECT_EQ(area_within(moved, {2, 0, 4, 3}), 1);
}

TEST(Stability, IsThatOfTheWholeUpsampledPlane) {
  std::vector<float> logits;
  for (int y = 0; y < 32; ++y) {
    for (int x = 0; x < 32; ++x)
      logits.push_back(9 * std::sin(x * 0.31F) * std::cos(y * 0.23F) + 2);
  }
  for (const MaskGeometry& geometry :
       {MaskGeometry{{32, 32}, {301, 190}}, MaskGeometry{{32, 32}, {11, 7}},
        MaskGeometry{{32, 32}, {500, 333}, {128, 128}, {128, 85}}}) {
    const auto area_above = [&](float cut) {
      std::vector<float> moved = logits;
      for (float& logit : moved) logit -= cut;
      return static_cast<float>(area(mask_from_logits(moved, geometry, Workers(1))));
    };
    const float expected = area_above(1) / area_above(-1);
    EXPECT_NEAR(stability_of(logits, geometry, 1, 0).value_or(-1), expected, 5e-5);
    EXPECT_TRUE(stability_of(logits, geometry, 1, expected - 0.001F));
    EXPECT_FALSE(stability_of(logits, geometry, 1, expected + 0.001F));
  }
}

}  // namespace
}  // namespace tapetum
