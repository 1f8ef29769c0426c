#include <cmath>
#include <cstring>
#include <functional>

#include "graph/operators/elementwise.h"
#include "graph/operators/families.h"

namespace tapetum::operators {
namespace {

/// 1 or 0, if the comparison comes out the same whatever the symbols stand for.
template <class Compare>
std::optional<Dim> compare_sizes(const Dim& left, const Dim& right) {
  const Dim difference = left - right;
  const bool possible[] = {
      !difference.is_nonnegative(),
      !(difference - 1).is_nonnegative() && !(-1 - difference).is_nonnegative(),
      !(0 - difference).is_nonnegative()};
  std::optional<Dim> verdict;
  for (const int sign : {-1, 0, 1}) {
    if (!possible[sign + 1]) continue;
    const Dim outcome = Compare()(sign, 0) ? 1 : 0;
    if (verdict && *verdict != outcome) return std::nullopt;
    verdict = outcome;
  }
  return verdict;
}

template <class Compare>
Infos comparison_rule(const ShapeArguments& in) {
  TensorInfo output(DType::kBool, paired_shape(in[0], in[1]));
  if (const auto verdicts = combine_elements(in[0], in[1], compare_sizes<Compare>)) {
    output.constant = Tensor::from(to_shape(output.shape).value(), to_shape(*verdicts).value())
                          .cast(DType::kBool);
  }
  return {output};
}

template <class Compare>
void compare(const DataArguments& in, Outputs out) {
  if (in[0].dtype() == DType::kBool) {
    map_pairs<bool>(in, out[0], Compare());
  } else {
    map_number_pairs<Compare>(in, out);
  }
}

template <class Compare>
Operator comparison(std::string_view name) {
  return {name, 2, comparison_rule<Compare>, without_halves<compare<Compare>>};
}

Infos not_rule(const ShapeArguments& in) {
  expect_dtype(in[0], DType::kBool, "the input");
  return {{DType::kBool, in[0].shape}};
}

void negate(const DataArguments& in, Outputs out) {
  map_elements<bool>(in[0], out[0], std::logical_not<>());
}

Infos connective_rule(const ShapeArguments& in) {
  expect_dtype(in[0], DType::kBool, "the operands");
  return {{DType::kBool, paired_shape(in[0], in[1])}};
}

template <class Function>
void connect(const DataArguments& in, Outputs out) {
  map_pairs<bool>(in, out[0], Function());
}

Infos classifying_rule(const ShapeArguments& in) {
  expect_floating(in[0], "the input");
  return {{DType::kBool, in[0].shape}};
}

void is_nan(const DataArguments& in, Outputs out) {
  map_elements<double, bool>(in[0], out[0], [](double x) { return std::isnan(x); });
}

void is_inf(const DataArguments& in, Outputs out) {
  const bool negative = flag_attribute(in.attributes, "detect_negative", true);
  const bool positive = flag_attribute(in.attributes, "detect_positive", true);
  map_elements<double, bool>(
      in[0], out[0], [&](double x) { return std::isinf(x) && (x < 0 ? negative : positive); });
}

Infos bitwise_rule(const ShapeArguments& in) {
  expect_integer(in[0], "the operands");
  return {{in[0].dtype, in[1] ? paired_shape(in[0], in[1]) : in[0].shape}};
}

template <class Function>
void bitwise(const DataArguments& in, Outputs out) {
  visit_number(in[0].dtype(), [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      map_pairs<T>(in, out[0], [](T left, T right) -> T { return Function()(left, right); });
    }
  });
}

void bitwise_not(const DataArguments& in, Outputs out) {
  std::transform(in[0].bytes(), in[0].bytes() + in[0].byte_size(), out[0].mutable_bytes(),
                 std::bit_not<>());
}

/// Shifting by a negative number, or by the width or more, shifts every bit out.
template <bool kLeft>
struct Shift {
  template <class T>
  T operator()(T bits, T by) const {
    constexpr unsigned kWidth = 8 * sizeof(T);
    if (static_cast<std::make_unsigned_t<T>>(by) >= kWidth) {
      return kLeft || std::is_unsigned_v<T> ? T{0} : static_cast<T>(bits >> (kWidth - 1));
    }
    return static_cast<T>(kLeft ? bits << by : bits >> by);
  }
};

bool shifts_left(const Attributes& attributes) {
  attributes.get<std::string>("direction");
  return choice_attribute(attributes, "direction", {"LEFT", "RIGHT"}) == 0;
}

Infos shift_rule(const ShapeArguments& in) {
  shifts_left(in.attributes);
  return bitwise_rule(in);
}

void shift(const DataArguments& in, Outputs out) {
  shifts_left(in.attributes) ? bitwise<Shift<true>>(in, out) : bitwise<Shift<false>>(in, out);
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

Family logic_family() {
  return {
      comparison<std::equal_to<>>("Equal"),
      comparison<std::greater<>>("Greater"),
      comparison<std::greater_equal<>>("GreaterOrEqual"),
      comparison<std::less<>>("Less"),
      comparison<std::less_equal<>>("LessOrEqual"),
      {"And", 2, connective_rule, connect<std::logical_and<>>},
      {"Or", 2, connective_rule, connect<std::logical_or<>>},
      {"Xor", 2, connective_rule, connect<std::not_equal_to<>>},
      {"Not", 1, not_rule, negate},
      {"BitShift", 2, shift_rule, shift},
      {"BitwiseAnd", 2, bitwise_rule, bitwise<std::bit_and<>>},
      {"BitwiseNot", 1, bitwise_rule, bitwise_not},
      {"BitwiseOr", 2, bitwise_rule, bitwise<std::bit_or<>>},
      {"BitwiseXor", 2, bitwise_rule, bitwise<std::bit_xor<>>},
      {"IsInf", 1, classifying_rule, in_double<is_inf>},
      {"IsNaN", 1, classifying_rule, in_double<is_nan>},
      moving<where_rule, where, 1, 2>("Where", 3),
  };
}

}  // namespace tapetum::operators
