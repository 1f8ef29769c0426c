#include <cstring>
#include <functional>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/strides.h"

namespace tapetum::operators {
namespace {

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

/// Integers round towards zero.
struct Divide {
  template <class T>
  T operator()(T left, T right) const {
    if constexpr (std::is_integral_v<T>) {
      if (right == 0) fail<InferenceError>("an integer is divided by zero");
      // The lowest integer over -1 would trap.
      if (std::is_signed_v<T> && right == T(-1)) return Wrapping<std::minus<>>()(T{0}, left);
    }
    return static_cast<T>(left / right);
  }

  static std::optional<Dim> of_sizes(const Dim& left, const Dim& right) {
    if (left.is_number() && right.is_number()) return Divide()(left.number(), right.number());
    if (left.is_nonnegative() && right.is_nonnegative()) return floor_div(left, right);
    return std::nullopt;
  }
};

using SizeFunction = std::optional<Dim> (*)(const Dim&, const Dim&);

std::optional<Dims> combine_elements(const ShapeArguments& in, const Dims& dims,
                                     SizeFunction function) {
  if (!in[0].elements && !in[1].elements) return std::nullopt;
  const auto shape = to_shape(dims);
  if (!shape || element_count(*shape) > kSmallTensor) return std::nullopt;
  const auto left = elements_of(in[0]);
  const auto right = elements_of(in[1]);
  if (!left || !right) return std::nullopt;
  const auto strides = [&](int input) {
    return broadcast_strides(to_shape(in[input].shape).value(), dims.size());
  };
  Dims result;
  for (RowWalk row(*shape, {strides(0), strides(1)}); row; row.next()) {
    for (int64_t i = 0; i < row.length(); ++i) {
      const auto element = function((*left)[row.offset(0) + i * row.step(0)],
                                    (*right)[row.offset(1) + i * row.step(1)]);
      if (!element) return std::nullopt;
      result.push_back(*element);
    }
  }
  return result;
}

Dims paired_shape(const TensorInfo& left, const TensorInfo& right) {
  expect_dtype(right, left.dtype, "the second operand, like the first,");
  return broadcast(left.shape, right.shape);
}

template <SizeFunction kOfSizes>
Infos arithmetic_rule(const ShapeArguments& in) {
  expect_numeric(in[0], "the operands");
  const Dims shape = paired_shape(in[0], in[1]);
  return {with_elements({in[0].dtype, shape}, combine_elements(in, shape, kOfSizes))};
}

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
void map_numbers(const DataArguments& in, Outputs out) {
  visit_number(in[0].dtype(), [&]<class T>(T) { map_pairs<T>(in, out[0], Function()); });
}

template <class Function>
Operator arithmetic(std::string_view name) {
  return {name, 2, arithmetic_rule<Function::of_sizes>, without_halves<map_numbers<Function>>};
}

Infos equal_rule(const ShapeArguments& in) { return {{DType::kBool, paired_shape(in[0], in[1])}}; }

void equal(const DataArguments& in, Outputs out) {
  if (in[0].dtype() == DType::kBool) {
    map_pairs<bool>(in, out[0], std::equal_to<>());
  } else {
    map_numbers<std::equal_to<>>(in, out);
  }
}

Infos where_rule(const ShapeArguments& in) {
  expect_dtype(in[0], DType::kBool, "the condition");
  return {{in[1].dtype, broadcast(in[0].shape, paired_shape(in[1], in[2]))}};
}

void where(const DataArguments& in, Outputs out) {
  const std::byte* condition = in[0].bytes();
  const std::byte* const sources[] = {nullptr, in[1].bytes(), in[2].bytes()};
  std::byte* result = out[0].mutable_bytes();
  visit_element_size(out[0].dtype(), [&](auto size) {
    for (RowWalk row = RowWalk::broadcasting(out[0], in.inputs.first(3)); row; row.next()) {
      for (int64_t i = 0; i < row.length(); ++i, result += size) {
        const int pick = condition[row.offset(0) + i * row.step(0)] != std::byte{0} ? 1 : 2;
        std::memcpy(result, sources[pick] + (row.offset(pick) + i * row.step(pick)) * size, size);
      }
    }
  });
}

}  // namespace

Family binary_family() {
  return {
      arithmetic<Wrapping<std::plus<>>>("Add"),        arithmetic<Wrapping<std::minus<>>>("Sub"),
      arithmetic<Wrapping<std::multiplies<>>>("Mul"),  arithmetic<Divide>("Div"),
      {"Equal", 2, equal_rule, without_halves<equal>}, {"Where", 3, where_rule, where},
  };
}

}  // namespace tapetum::operators
