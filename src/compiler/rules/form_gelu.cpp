#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "compiler/patterns.h"
#include "compiler/rules/rules.h"

namespace tapetum::rules {
namespace {

/// The most arithmetic that may lie between two of: the input, the curve and the result.
constexpr int kDeepest = 6;
/// Admits constants that were rounded to float16. It moves a result by less than 1e-4.
constexpr double kTolerance = 2.5e-4;

/// From the powers of x and of the curve to their coefficient.
using Polynomial = std::map<std::pair<int, int>, double>;

Polynomial operator*(const Polynomial& left, const Polynomial& right) {
  Polynomial result;
  for (const auto& [a, one] : left) {
    for (const auto& [b, other] : right)
      result[{a.first + b.first, a.second + b.second}] += one * other;
  }
  return result;
}

Polynomial constant(double number) { return {{{0, 0}, number}}; }

bool is_arithmetic(const Value& value) {
  return value.is("Add") || value.is("Mul") || value.is("Div") || value.is("Pow");
}

std::optional<Polynomial> expand(const Value& value, const Value& x, const Value& curve,
                                 int depth) {
  // GELU has two terms, so an expression with many is something else.
  constexpr size_t kMostTerms = 4;
  if (value == x) return Polynomial{{{1, 0}, 1}};
  if (value == curve) return Polynomial{{{0, 1}, 1}};
  if (const auto number = number_in(value)) return constant(*number);
  if (depth == 0 || !is_arithmetic(value)) return std::nullopt;
  auto left = expand(value.operand(0), x, curve, depth - 1);
  if (!left || left->size() > kMostTerms) return std::nullopt;
  const auto number = number_in(value.operand(1));
  if (value.is("Div")) return number ? std::optional(*left * constant(1 / *number)) : std::nullopt;
  if (value.is("Pow")) {
    if (number == 2) return *left * *left;
    return number == 3 ? std::optional(*left * *left * *left) : std::nullopt;
  }
  const auto right = expand(value.operand(1), x, curve, depth - 1);
  if (!right) return std::nullopt;
  if (value.is("Mul")) return *left * *right;
  for (const auto& [powers, coefficient] : *right) (*left)[powers] += coefficient;
  return left;
}

bool matches(const std::optional<Polynomial>& found, const Polynomial& wanted, double tolerance) {
  const auto alike = [&](const auto& a, const auto& b) {
    return a.first == b.first && std::abs(a.second - b.second) <= tolerance * b.second;
  };
  return found && std::equal(found->begin(), found->end(), wanted.begin(), wanted.end(), alike);
}

/// The first value for which `wanted` holds, among `value` and what its arithmetic reads.
template <class Predicate>
Value find_operand(const Value& value, int depth, const Predicate& wanted) {
  if (wanted(value)) return value;
  if (depth == 0 || !is_arithmetic(value)) return {};
  const Value left = find_operand(value.operand(0), depth - 1, wanted);
  return left ? left : find_operand(value.operand(1), depth - 1, wanted);
}

/// x, where `value` is x (1 + curve) / 2 and the curve's argument is the right function of x.
Value input_of(const Value& value, const Value& curve) {
  const double slope = std::sqrt(2 / std::numbers::pi);
  const Polynomial argument = curve.is("Erf")
                                  ? Polynomial{{{1, 0}, 1 / std::numbers::sqrt2}}
                                  : Polynomial{{{1, 0}, slope}, {{3, 0}, slope * 0.044715}};
  return find_operand(curve.operand(0), kDeepest, [&](const Value& x) {
    return x.shape() == value.shape() &&
           matches(expand(curve.operand(0), x, {}, kDeepest), argument, kTolerance) &&
           matches(expand(value, x, curve, kDeepest), {{{1, 0}, 0.5}, {{1, 1}, 0.5}}, 0);
  });
}

}  // namespace

Value form_gelu(const Value& value, const Surroundings& /*around*/) {
  if (!is_arithmetic(value) || value.dtype() != DType::kFloat32) return {};
  Value x;
  const Value curve = find_operand(value, kDeepest, [&](const Value& operand) {
    if (operand.is("Erf") || operand.is("Tanh")) x = input_of(value, operand);
    return static_cast<bool>(x);
  });
  if (!curve) return {};
  return make_node("Gelu", {x}, {{"approximate", curve.is("Erf") ? "none" : "tanh"}},
                   node_name(curve));
}

}  // namespace tapetum::rules
