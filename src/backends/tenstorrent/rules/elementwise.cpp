#include <limits>

#include "backends/tenstorrent/plan/arithmetic.h"
#include "backends/tenstorrent/rules/rules.h"
#include "compiler/patterns.h"

namespace tapetum::tenstorrent {
namespace {

using Names = std::initializer_list<std::pair<const char*, const char*>>;

Array lower_elementwise(Site& site, const std::string& function) {
  const size_t count = site.value.node().inputs.size();
  Array result = site.operand(0);
  for (size_t i = 1; i < count; ++i) {
    result = elementwise(site.out, function, {result, site.operand(i)});
  }
  return result;
}

/// TT-NN takes a number in place of the second tensor.
Array lower_arithmetic(Site& site, const std::string& function) {
  const bool commutes = function == "add" || function == "multiply";
  const int side = commutes && number_in(site.value.operand(0)) ? 0 : 1;
  const std::optional<double> number = number_in(site.value.operand(side));
  if (!number) return lower_elementwise(site, function);
  return unary(site.out, function, site.operand(1 - side), {*number});
}

Array lower_gelu(Site& site) {
  Keywords keywords;
  if (site.value.attributes().get<std::string>("approximate", "none") == "tanh") {
    keywords.emplace_back("variant", Argument::member("GeluVariant.Tanh"));
  }
  return unary(site.out, "gelu", site.operand(0), {}, keywords);
}

Array lower_clip(Site& site) {
  const auto bound = [&](int input, double otherwise) {
    return site.constant(input) ? site.constant(input).to_vector<double>()[0] : otherwise;
  };
  constexpr double kLargest = std::numeric_limits<float>::max();
  return unary(site.out, "clamp", site.operand(0), {bound(1, -kLargest), bound(2, kLargest)});
}

Array lower_power(Site& site) {
  const std::optional<double> exponent = number_in(site.value.operand(1));
  if (exponent == 2) return unary(site.out, "square", site.operand(0));
  if (exponent == 0.5) return unary(site.out, "sqrt", site.operand(0));
  throw Declined("only squares and square roots are lowered");
}

Array lower_cast(Site& site) {
  const Array x = site.operand(0);
  const bool tests = site.value.dtype() == DType::kBool;
  return tests ? unary(site.out, "nez", x) : x;
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  for (const auto& [op, name] : Names{{"Abs", "abs"},
                                      {"Cos", "cos"},
                                      {"Erf", "erf"},
                                      {"Exp", "exp"},
                                      {"Floor", "floor"},
                                      {"Log", "log"},
                                      {"Neg", "neg"},
                                      {"Not", "logical_not"},
                                      {"Reciprocal", "reciprocal"},
                                      {"Relu", "relu"},
                                      {"Sigmoid", "sigmoid"},
                                      {"Sign", "sign"},
                                      {"Sin", "sin"},
                                      {"Sqrt", "sqrt"},
                                      {"Tanh", "tanh"}}) {
    rules[op] = [name = name](Site& site) { return unary(site.out, name, site.operand(0)); };
  }
  for (const auto& [op, name] :
       Names{{"Add", "add"}, {"Div", "divide"}, {"Mul", "multiply"}, {"Sub", "subtract"}}) {
    rules[op] = [name = name](Site& site) { return lower_arithmetic(site, name); };
  }
  for (const auto& [op, name] : Names{{"And", "logical_and"},
                                      {"Equal", "eq"},
                                      {"Greater", "gt"},
                                      {"GreaterOrEqual", "ge"},
                                      {"Less", "lt"},
                                      {"LessOrEqual", "le"},
                                      {"Max", "maximum"},
                                      {"Min", "minimum"},
                                      {"Or", "logical_or"},
                                      {"Sum", "add"}}) {
    rules[op] = [name = name](Site& site) { return lower_elementwise(site, name); };
  }
  rules["Cast"] = lower_cast;
  rules["Clip"] = lower_clip;
  rules["Gelu"] = lower_gelu;
  rules["Pow"] = lower_power;
  rules["Where"] = [](Site& site) {
    return elementwise(site.out, "where", {site.operand(0), site.operand(1), site.operand(2)});
  };
}

}  // namespace tapetum::tenstorrent
