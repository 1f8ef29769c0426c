#include "graph/dim.h"

#include "graph/helpers.h"

namespace tapetum::test {
namespace {

const Dim kA = Dim::symbol("a");
const Dim kB = Dim::symbol("b");

TEST(Dim, EqualPolynomialsAreEqual) {
  EXPECT_EQ((kA + kB) * (kA - kB), kA * kA - kB * kB);
  EXPECT_EQ(kA * kB, kB * kA);
  EXPECT_EQ((kA + 3 - kA).number(), 3);
  EXPECT_EQ(product(Dims{kA, 2, kB, 2}).text(), "4*a*b");
  EXPECT_EQ(product(Dims{}), 1);
}

TEST(Dim, UnequalIsWeakerThanDifferent) {
  EXPECT_NE(kA, kB);
  EXPECT_FALSE(provably_differ(kA, kB));
  EXPECT_FALSE(provably_differ(kA, 3));
  EXPECT_TRUE(provably_differ(kA, kA + 1));
  EXPECT_TRUE(provably_differ(2, 3));
  EXPECT_NE(Dim::unknown(), Dim::unknown());
}

TEST(Dim, DivisionRoundsDown) {
  EXPECT_EQ(floor_div(7, 2), 3);
  EXPECT_EQ(floor_div(-7, 2), -4);
  EXPECT_EQ(floor_div(7, -2), -4);
  EXPECT_EQ(floor_div(kA * 4 + 3, 2), kA * 2 + 1);
  EXPECT_EQ(floor_div(kA * 4 - 1, 2), kA * 2 - 1);
  EXPECT_EQ(floor_div(kA * kB * 6, kA * 3), kB * 2);
}

TEST(Dim, AnInexactQuotientEqualsOnlyItself) {
  EXPECT_EQ(floor_div(kA, 2), floor_div(kA, 2));
  EXPECT_NE(floor_div(kA, 2) * 2, kA);
  EXPECT_NE(floor_div(kA * kB + 1, kA), kB);
}

TEST(Dim, MinAndMaxKnowThatSizesAreNotNegative) {
  EXPECT_EQ(min(kA, kA + kB), kA);
  EXPECT_EQ(max(kA, 0), kA);
  EXPECT_EQ(max(2, 5), 5);
  EXPECT_EQ(min(kA, 3).text(), "min(a, 3)");
  EXPECT_FALSE((kA - 1).is_nonnegative());
}

TEST(Dim, RepeatedProductsStaySmall) {
  Dim size = kA + kB;
  for (int i = 0; i < 50; ++i) size = size * size + kA;
  EXPECT_LT(size.text().size(), 1000);
}

TEST(Dim, RefusesWhatHasNoAnswer) {
  EXPECT_REFUSED(kA.number(), "a must be a fixed number");
  EXPECT_REFUSED(Dim(INT64_MAX) + 1, "overflows");
  EXPECT_REFUSED(kA * INT64_MAX * 2, "overflows");
  EXPECT_REFUSED(floor_div(INT64_MIN, -1), "overflows");
  EXPECT_REFUSED(floor_div(kA, 0), "divided by zero");
}

TEST(Dims, ConvertToAndFromShapes) {
  EXPECT_EQ(to_shape(to_dims(Shape{2, 3})), (Shape{2, 3}));
  EXPECT_EQ(to_shape(Dims{2, kA}), std::nullopt);
  EXPECT_EQ(to_string(Dims{kA * 4 + 1, 3}), "[4*a + 1, 3]");
}

}  // namespace
}  // namespace tapetum::test
