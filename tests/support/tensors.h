#pragma once

#include <gtest/gtest.h>

#include "base/tensor.h"

namespace tapetum::test {

/// Floats spread evenly over [-scale, scale]. Each call gives new ones, the same in every run.
Tensor random_tensor(const Shape& shape, float scale = 1);

/// Passes if types and shapes are equal and |actual - expected| <= tolerance * max(1, |expected|).
/// NaN equals NaN.
testing::AssertionResult close(const Tensor& actual, const Tensor& expected, double tolerance);

}  // namespace tapetum::test
