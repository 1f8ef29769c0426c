#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {

Infos floating_rule(const ShapeArguments& in) {
  expect_floating(in[0], "the input");
  return {{in[0].dtype, in[0].shape}};
}

template <class T, class Function>
void map_elements(const Tensor& input, Tensor& output, Function function) {
  std::transform(input.data<T>(), input.data<T>() + input.count(), output.mutable_data<T>(),
                 [&](T x) { return static_cast<T>(function(x)); });
}

/// Applies a function that is written for both float and double.
template <class Function>
void map_reals(const DataArguments& in, Outputs out) {
  visit_real(in[0].dtype(), [&]<class T>(T) { map_elements<T>(in[0], out[0], Function()); });
}

template <class Function>
Operator real_function(std::string_view name, Function /*function*/) {
  return {name, 1, floating_rule, without_halves<map_reals<Function>>};
}

Infos relu_rule(const ShapeArguments& in) {
  expect_numeric(in[0], "the input");
  return {{in[0].dtype, in[0].shape}};
}

void relu(const DataArguments& in, Outputs out) {
  visit_number(in[0].dtype(), [&]<class T>(T zero) {
    map_elements<T>(in[0], out[0], [&](T x) { return std::max(x, zero); });
  });
}

bool approximates_with_tanh(const Attributes& attributes) {
  return choice_attribute(attributes, "approximate", {"none", "tanh"}) == 1;
}

Infos gelu_rule(const ShapeArguments& in) {
  approximates_with_tanh(in.attributes);
  return floating_rule(in);
}

void gelu(const DataArguments& in, Outputs out) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const auto exact = [](double x) { return 0.5 * x * std::erfc(-x / sqrt2); };
  const auto approximate = [](double x) {
    return 0.5 * x * (1 + std::tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x)));
  };
  if (approximates_with_tanh(in.attributes)) {
    map_reals<decltype(approximate)>(in, out);
  } else {
    map_reals<decltype(exact)>(in, out);
  }
}

Infos cast_rule(const ShapeArguments& in) {
  const int64_t number = in.attributes.get<int64_t>("to");
  const auto dtype = static_cast<DType>(number);
  // visit_dtype takes any number that it does not know for float32.
  const DType known = visit_dtype(dtype, []<class T>(T) { return kDTypeOf<T>; });
  if (static_cast<int64_t>(known) != number) {
    fail<ModelError>("the element type numbered {} is not supported", number);
  }
  return {with_elements({dtype, in[0].shape}, in[0].elements)};
}

void cast(const DataArguments& in, Outputs out) { store(in[0], out[0]); }

}  // namespace

Family unary_family() {
  return {
      {"Cast", 1, cast_rule, cast},
      {"Gelu", 1, gelu_rule, without_halves<gelu>},
      {"Relu", 1, relu_rule, without_halves<relu>},
      real_function("Cos", [](auto x) { return std::cos(x); }),
      real_function("Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }),
      real_function("Sin", [](auto x) { return std::sin(x); }),
  };
}

}  // namespace tapetum::operators
