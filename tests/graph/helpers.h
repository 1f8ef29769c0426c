#pragma once

#include <limits>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace tapetum::test {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Value floats(const Shape& shape, const std::vector<float>& values);
/// 0, 1, 2 and so on.
Value counting(const Shape& shape);
Value zeros(const Shape& shape);
/// An input whose contents are not known.
Value input(const Dims& shape, DType dtype = DType::kFloat32);
/// As make_node, with several outputs.
Value make_outputs(int count, std::string_view op, std::vector<Value> inputs,
                   Attributes attributes = {});

inline const Dim kN = Dim::symbol("n");

/// Evaluates a value that depends only on constants.
Tensor result_of(const Value& value);
/// Passes if `value` is inferred to have that shape and evaluates to those elements.
testing::AssertionResult gives(const Value& value, const Shape& shape,
                               const std::vector<double>& elements, double tolerance = 1e-6);
/// As in "[n, 3]", with "?" for each unknown size.
std::string shape_text(const Value& value);

}  // namespace tapetum::test

/// Expects that building `expression` throws ModelError with `words` in its message.
#define EXPECT_REFUSED(expression, words) \
  EXPECT_THAT([&] { expression; }, ::tapetum::test::Fails<::tapetum::ModelError>(words))
