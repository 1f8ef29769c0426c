#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/operators/elementwise.h"
#include "graph/operators/families.h"

namespace tapetum::operators {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double elu(double x, double alpha) { return x < 0 ? alpha * std::expm1(x) : x; }

struct Relu {
  template <class T>
  T operator()(T x) const {
    return std::max(x, T{0});
  }
};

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
  if (approximates_with_tanh(in.attributes)) {
    map_reals_with(in, out, [](double x) {
      return 0.5 * x * (1 + std::tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x)));
    });
  } else {
    map_reals_with(in, out, [](double x) { return 0.5 * x * std::erfc(-x / sqrt2); });
  }
}

template <class Make>
Infos tunable_rule(const ShapeArguments& in) {
  Make()(in.attributes);
  return floating_rule(in);
}

template <class Make>
void map_tuned(const DataArguments& in, Outputs out) {
  map_reals_with(in, out, Make()(in.attributes));
}

/// `Make` turns the attributes into the function to apply.
template <class Make>
Operator tunable(std::string_view name, Make /*make*/) {
  return {name, 1, tunable_rule<Make>, without_halves<map_tuned<Make>>};
}

/// For a function of an element and the attribute `alpha`, whose default is in hundredths.
template <int kDefault, class Function>
Operator with_alpha(std::string_view name, Function /*function*/) {
  return tunable(name, [](const Attributes& attributes) {
    const double alpha = attributes.get<float>("alpha", kDefault / 100.0F);
    return [alpha](double x) { return Function()(x, alpha); };
  });
}

Infos prelu_rule(const ShapeArguments& in) {
  expect_dtype(in[1], in[0].dtype, "the slope, like the input,");
  expect_broadcasts_to(in[1], in[0].shape, "the slope");
  return numeric_rule(in);
}

struct PRelu {
  template <class T>
  T operator()(T x, T slope) const {
    return x > 0 || std::is_unsigned_v<T> ? x : Times()(x, slope);
  }
};

}  // namespace

Family activation_family() {
  return {
      {"Gelu", 1, gelu_rule, without_halves<gelu>},
      {"PRelu", 2, prelu_rule, without_halves<map_number_pairs<PRelu>>},
      {"Relu", 1, numeric_rule, without_halves<map_numbers<Relu>>},
      real_function("HardSwish", [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }),
      real_function("Mish", [](double x) { return x * std::tanh(softplus(x)); }),
      real_function("Sigmoid", [](double x) { return sigmoid(x); }),
      real_function("Softplus", [](double x) { return softplus(x); }),
      real_function("Softsign", [](double x) { return x / (1 + std::abs(x)); }),
      with_alpha<100>("Celu", [](double x, double alpha) { return alpha * elu(x / alpha, 1); }),
      with_alpha<100>("Elu", [](double x, double alpha) { return elu(x, alpha); }),
      with_alpha<1>("LeakyRelu", [](double x, double alpha) { return x < 0 ? alpha * x : x; }),
      with_alpha<100>("Swish", [](double x, double alpha) { return x * sigmoid(alpha * x); }),
      with_alpha<100>("ThresholdedRelu", [](double x, double alpha) { return x > alpha ? x : 0; }),
      tunable("HardSigmoid",
              [](const Attributes& attributes) {
                const double alpha = attributes.get<float>("alpha", 0.2F);
                const double beta = attributes.get<float>("beta", 0.5F);
                return [=](double x) { return std::clamp(alpha * x + beta, 0.0, 1.0); };
              }),
      tunable("Selu",
              [](const Attributes& attributes) {
                const double alpha = attributes.get<float>("alpha", 1.67326319F);
                const double gamma = attributes.get<float>("gamma", 1.05070102F);
                return [=](double x) { return gamma * elu(x, alpha); };
              }),
  };
}

}  // namespace tapetum::operators
