#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/strides.h"
#include "graph/operators/symbols.h"

namespace tapetum::operators {

// What operators that treat each element alone share.

inline Infos floating_rule(const ShapeArguments& in) {
  expect_floating(in[0], "the input");
  return {{in[0].dtype, in[0].shape}};
}

inline Infos numeric_rule(const ShapeArguments& in) {
  expect_numeric(in[0], "the input");
  return {{in[0].dtype, in[0].shape}};
}

inline Dims paired_shape(const TensorInfo& left, const TensorInfo& right) {
  expect_dtype(right, left.dtype, "the second operand, like the first,");
  return broadcast(left.shape, right.shape);
}

template <class T, class Result = T, class Function>
void map_elements(const Tensor& input, Tensor& output, Function function) {
  std::transform(input.data<T>(), input.data<T>() + input.count(), output.mutable_data<Result>(),
                 [&](T x) { return static_cast<Result>(function(x)); });
}

/// Applies a function that is written for both float and double.
template <class Function>
void map_reals_with(const DataArguments& in, Outputs out, Function function) {
  visit_real(in[0].dtype(), [&]<class T>(T) { map_elements<T>(in[0], out[0], function); });
}

template <class Function>
void map_reals(const DataArguments& in, Outputs out) {
  map_reals_with(in, out, Function());
}

template <class Function>
Operator real_function(std::string_view name, Function /*function*/) {
  return {name, 1, floating_rule, without_halves<map_reals<Function>>};
}

template <class Function>
void map_numbers(const DataArguments& in, Outputs out) {
  visit_number(in[0].dtype(), [&]<class T>(T) { map_elements<T>(in[0], out[0], Function()); });
}

/// Applies `function` to the first two inputs, broadcast.
template <class T, class Function>
void map_pairs(const DataArguments& in, Tensor& output, Function function) {
  const T* left = in[0].data<T>();
  const T* right = in[1].data<T>();
  auto* result = output.mutable_data<decltype(function(T(), T()))>();
  RowWalk row = RowWalk::broadcasting(output, in.inputs.first(2));
  const int64_t length = row.length();
  const int64_t left_step = row.step(0);
  const int64_t right_step = row.step(1);
  for (; row; row.next()) {
    const T* a = left + row.offset(0);
    const T* b = right + row.offset(1);
    for (int64_t i = 0; i < length; ++i) *result++ = function(a[i * left_step], b[i * right_step]);
  }
}

template <class Function>
void map_number_pairs(const DataArguments& in, Outputs out) {
  visit_number(in[0].dtype(), [&]<class T>(T) { map_pairs<T>(in, out[0], Function()); });
}

/// Addition, subtraction or multiplication. Integers wrap round, as NumPy's do.
template <class Function>
struct Wrapping {
  template <class T>
  T operator()(T left, T right) const {
    using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    return static_cast<T>(Function()(static_cast<Wide>(left), static_cast<Wide>(right)));
  }

  static std::optional<Dim> of_sizes(const Dim& left, const Dim& right) {
    return Function()(left, right);
  }
};

using Plus = Wrapping<std::plus<>>;
using Minus = Wrapping<std::minus<>>;
using Times = Wrapping<std::multiplies<>>;

/// NaN wins, as in NumPy.
struct Larger {
  template <class T>
  T operator()(T left, T right) const {
    return right > left || std::isnan(right) ? right : left;
  }

  static std::optional<Dim> of_sizes(const Dim& left, const Dim& right) {
    return larger_size(left, right);
  }
};

struct Smaller {
  template <class T>
  T operator()(T left, T right) const {
    return right < left || std::isnan(right) ? right : left;
  }

  static std::optional<Dim> of_sizes(const Dim& left, const Dim& right) {
    return smaller_size(left, right);
  }
};

template <class T>
T magnitude(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::abs(x);
  return x > 0 || std::is_unsigned_v<T> ? x : Minus()(T{0}, x);
}

}  // namespace tapetum::operators
