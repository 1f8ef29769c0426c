#include <cmath>

#include "graph/operators/elementwise.h"
#include "graph/operators/families.h"

namespace tapetum::operators {
namespace {

Infos converted(const TensorInfo& input, DType dtype) {
  return {with_elements({dtype, input.shape}, input.elements)};
}

Infos cast_rule(const ShapeArguments& in) {
  return converted(in[0], dtype_attribute(in.attributes, "to"));
}

Infos cast_like_rule(const ShapeArguments& in) { return converted(in[0], in[1].dtype); }

void cast(const DataArguments& in, Outputs out) { store(in[0], out[0]); }

struct Negate {
  template <class T>
  T operator()(T x) const {
    return Times()(x, static_cast<T>(-1));
  }
};

Infos neg_rule(const ShapeArguments& in) {
  const TensorInfo minus_one = TensorInfo::of_constant(Tensor::scalar<int64_t>(-1));
  return {with_elements(numeric_rule(in)[0], combine_elements(in[0], minus_one, Times::of_sizes))};
}

Infos abs_rule(const ShapeArguments& in) {
  const SizeFunction of_size = [](const Dim& size, const Dim& /*same*/) {
    return size.is_nonnegative() || (0 - size).is_nonnegative() ? larger_size(size, 0 - size)
                                                                : std::nullopt;
  };
  return {with_elements(numeric_rule(in)[0], combine_elements(in[0], in[0], of_size))};
}

template <class Function>
Operator number_function(std::string_view name, ShapeRule rule, Function /*function*/) {
  return {name, 1, rule, without_halves<map_numbers<Function>>};
}

}  // namespace

Family unary_family() {
  return {
      {"Cast", 1, cast_rule, cast},
      {"CastLike", 2, cast_like_rule, cast},
      number_function("Abs", abs_rule, [](auto x) { return magnitude(x); }),
      number_function("Neg", neg_rule, Negate()),
      number_function("Sign", numeric_rule,
                      []<class T>(T x) { return x > 0 ? T{1} : (x < T{0} ? T(-1) : x); }),
      real_function("Acos", [](auto x) { return std::acos(x); }),
      real_function("Acosh", [](auto x) { return std::acosh(x); }),
      real_function("Asin", [](auto x) { return std::asin(x); }),
      real_function("Asinh", [](auto x) { return std::asinh(x); }),
      real_function("Atan", [](auto x) { return std::atan(x); }),
      real_function("Atanh", [](auto x) { return std::atanh(x); }),
      real_function("Ceil", [](auto x) { return std::ceil(x); }),
      real_function("Cos", [](auto x) { return std::cos(x); }),
      real_function("Cosh", [](auto x) { return std::cosh(x); }),
      real_function("Erf", [](auto x) { return std::erf(x); }),
      real_function("Exp", [](auto x) { return std::exp(x); }),
      real_function("Expm1", [](auto x) { return std::expm1(x); }),
      real_function("Floor", [](auto x) { return std::floor(x); }),
      real_function("Log", [](auto x) { return std::log(x); }),
      real_function("Log1p", [](auto x) { return std::log1p(x); }),
      real_function("Reciprocal", [](auto x) { return 1 / x; }),
      real_function("Round", [](auto x) { return std::nearbyint(x); }),
      real_function("Sin", [](auto x) { return std::sin(x); }),
      real_function("Sinh", [](auto x) { return std::sinh(x); }),
      real_function("Sqrt", [](auto x) { return std::sqrt(x); }),
      real_function("Tan", [](auto x) { return std::tan(x); }),
      real_function("Tanh", [](auto x) { return std::tanh(x); }),
  };
}

}  // namespace tapetum::operators
