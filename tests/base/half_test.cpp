#include "base/half.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace tapetum::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <class Half>
float from_bits(int bits) {
  Half half;
  half.bits = static_cast<uint16_t>(bits);
  return half;
}

template <class Half>
void expect_every_value_round_trips() {
  for (int bits = 0; bits < 65536; ++bits) {
    const float value = from_bits<Half>(bits);
    if (std::isnan(value)) {
      ASSERT_TRUE(std::isnan(static_cast<float>(Half(value)))) << bits;
    } else {
      ASSERT_EQ(Half(value).bits, bits);
    }
  }
}

template <class Half>
void expect_nearest_with_ties_to_even(int largest_finite) {
  for (int bits = 0; bits < largest_finite; ++bits) {
    const float low = from_bits<Half>(bits);
    const float middle = low + (from_bits<Half>(bits + 1) - low) / 2;
    ASSERT_EQ(Half(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(Half(middle).bits, bits + bits % 2);
    ASSERT_EQ(Half(std::nextafter(middle, kInfinity)).bits, bits + 1);
  }
}

TEST(Float16, EveryValueRoundTrips) { expect_every_value_round_trips<Float16>(); }
TEST(BFloat16, EveryValueRoundTrips) { expect_every_value_round_trips<BFloat16>(); }
TEST(Float16, RoundsToNearestEven) { expect_nearest_with_ties_to_even<Float16>(0x7bff); }
TEST(BFloat16, RoundsToNearestEven) { expect_nearest_with_ties_to_even<BFloat16>(0x7f7f); }

TEST(Float16, EveryFiniteValueFollowsTheStandardsFormula) {
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const int exponent = bits >> 10;
    const int fraction = bits & 0x3ff;
    const double expected =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(from_bits<Float16>(bits), expected);
    ASSERT_EQ(from_bits<Float16>(bits | 0x8000), -expected);
  }
}

TEST(Float16, OverflowsToInfinity) {
  EXPECT_EQ(static_cast<float>(Float16(65519.0F)), 65504);
  EXPECT_EQ(static_cast<float>(Float16(65520.0F)), kInfinity);
  EXPECT_EQ(static_cast<float>(Float16(-1e30F)), -kInfinity);
}

TEST(BFloat16, KeepsANanWhosePayloadIsAllInTheLowerHalf) {
  EXPECT_EQ(BFloat16(1.0F).bits, 0x3f80);
  EXPECT_TRUE(std::isnan(static_cast<float>(BFloat16(std::bit_cast<float>(0x7f800001U)))));
}

}  // namespace
}  // namespace tapetum::test
