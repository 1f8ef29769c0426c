#include "graph/dim.h"

#include <algorithm>
#include <atomic>
#include <iterator>

#include "base/error.h"
#include "base/text.h"

namespace tapetum {
namespace {

// Past these an expression proves nothing useful, and repeated products would grow without bound.
constexpr size_t kMostTerms = 16;
constexpr size_t kMostFactors = 8;
constexpr size_t kLongestName = 120;

int64_t checked_add(int64_t left, int64_t right) {
  int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) fail<ModelError>("a size overflows 64 bits");
  return sum;
}

int64_t checked_multiply(int64_t left, int64_t right) {
  int64_t result = 0;
  if (__builtin_mul_overflow(left, right, &result)) fail<ModelError>("a size overflows 64 bits");
  return result;
}

int64_t floor_of_quotient(int64_t dividend, int64_t divisor) {
  if (divisor == 0) fail<ModelError>("a size is divided by zero");
  if (divisor == -1) return checked_multiply(dividend, -1);
  const bool rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
  return dividend / divisor - (rounded_up ? 1 : 0);
}

/// A symbol named after its expression, so that the same expression elsewhere is equal to it.
Dim opaque(std::string_view function, const Dim& left, const Dim& right) {
  const std::string name = fmt::format("{}({}, {})", function, left.text(), right.text());
  return name.size() > kLongestName ? Dim::unknown() : Dim::symbol(name);
}

/// The term with the most symbols. That of a product is the product of its factors' own.
Dim leading_term(const Dim& dim) {
  const Dim::Terms terms = dim.all_terms();
  const auto leading = std::max_element(
      terms.begin(), terms.end(),
      [](const auto& a, const auto& b) { return a.first.size() < b.first.size(); });
  Dim term = leading->second;
  for (const std::string& name : leading->first) term = term * Dim::symbol(name);
  return term;
}

/// Long division, which finds the quotient where there is no remainder.
Dim divide_by_sum(const Dim& dividend, const Dim& divisor) {
  const Dim leading = leading_term(divisor);
  Dim quotient = 0;
  Dim rest = dividend;
  for (size_t step = 0; step < kMostTerms && rest != 0; ++step) {
    const Dim term = floor_div(leading_term(rest), leading);
    if (term * leading != leading_term(rest)) break;
    quotient = quotient + term;
    rest = rest - term * divisor;
  }
  return rest == 0 ? quotient : opaque("floor_div", dividend, divisor);
}

}  // namespace

Dim Dim::symbol(const std::string& name) { return from_terms({{{name}, 1}}); }

Dim Dim::unknown() {
  static std::atomic<uint64_t> count = 0;
  return symbol(fmt::format("?{}", ++count));
}

Dim Dim::from_terms(Terms terms) {
  std::erase_if(terms, [](const auto& term) { return term.second == 0; });
  const bool unwieldy = std::any_of(terms.begin(), terms.end(), [](const auto& term) {
    return term.first.size() > kMostFactors;
  });
  if (unwieldy || terms.size() > kMostTerms) return unknown();
  Dim dim;
  if (const auto constant = terms.extract(Terms::key_type{})) dim.constant_ = constant.mapped();
  if (!terms.empty()) dim.terms_ = std::make_shared<const Terms>(std::move(terms));
  return dim;
}

Dim::Terms Dim::all_terms() const {
  Terms terms = terms_ ? *terms_ : Terms{};
  if (constant_ != 0) terms[{}] = constant_;
  return terms;
}

int64_t Dim::number() const {
  if (terms_) fail<ModelError>("the size {} must be a fixed number here", text());
  return constant_;
}

bool Dim::is_nonnegative() const {
  const auto positive = [](const auto& term) { return term.second > 0; };
  return constant_ >= 0 && (!terms_ || std::all_of(terms_->begin(), terms_->end(), positive));
}

std::string Dim::text() const {
  if (!terms_) return std::to_string(constant_);
  std::vector<std::string> parts;
  for (const auto& [factors, coefficient] : *terms_) {
    parts.push_back((coefficient == 1 ? "" : fmt::format("{}*", coefficient)) + join(factors, "*"));
  }
  if (constant_ != 0) parts.push_back(std::to_string(constant_));
  return printable(join(parts, " + "));
}

Dim operator+(const Dim& left, const Dim& right) {
  if (left.is_number() && right.is_number()) return checked_add(left.constant_, right.constant_);
  Dim::Terms sum = left.all_terms();
  for (const auto& [factors, coefficient] : right.all_terms()) {
    sum[factors] = checked_add(sum[factors], coefficient);
  }
  return Dim::from_terms(std::move(sum));
}

Dim operator-(const Dim& left, const Dim& right) { return left + right * -1; }

Dim operator*(const Dim& left, const Dim& right) {
  if (left.is_number() && right.is_number()) {
    return checked_multiply(left.constant_, right.constant_);
  }
  Dim::Terms result;
  for (const auto& [left_factors, left_coefficient] : left.all_terms()) {
    for (const auto& [right_factors, right_coefficient] : right.all_terms()) {
      std::vector<std::string> factors;
      std::merge(left_factors.begin(), left_factors.end(), right_factors.begin(),
                 right_factors.end(), std::back_inserter(factors));
      int64_t& coefficient = result[factors];
      coefficient = checked_add(coefficient, checked_multiply(left_coefficient, right_coefficient));
    }
  }
  return Dim::from_terms(std::move(result));
}

Dim floor_div(const Dim& left, const Dim& right) {
  if (right.is_number() && (left.is_number() || right.constant_ == 0)) {
    return floor_of_quotient(left.constant_, right.constant_);
  }
  if (left == right) return 1;
  const Dim::Terms divisors = right.all_terms();
  if (divisors.size() != 1) return divide_by_sum(left, right);
  const auto& [divisor_factors, divisor] = *divisors.begin();
  Dim::Terms quotient;
  for (const auto& [factors, coefficient] : left.all_terms()) {
    const int64_t whole = floor_of_quotient(coefficient, divisor);
    // Only the constant may leave a remainder: every other term divides exactly.
    const bool exact = factors.empty() || checked_multiply(whole, divisor) == coefficient;
    if (!exact || !std::includes(factors.begin(), factors.end(), divisor_factors.begin(),
                                 divisor_factors.end())) {
      return opaque("floor_div", left, right);
    }
    std::vector<std::string> rest;
    std::set_difference(factors.begin(), factors.end(), divisor_factors.begin(),
                        divisor_factors.end(), std::back_inserter(rest));
    quotient[rest] = whole;
  }
  return Dim::from_terms(std::move(quotient));
}

Dim floor_mod(const Dim& left, const Dim& right) {
  const Dim rest = left - floor_div(left, right) * right;
  return rest.is_number() ? rest : opaque("mod", left, right);
}

bool operator==(const Dim& left, const Dim& right) {
  if (left.constant_ != right.constant_) return false;
  return left.terms_ == right.terms_ ||
         (left.terms_ && right.terms_ && *left.terms_ == *right.terms_);
}

Dim min(const Dim& left, const Dim& right) {
  if (left.is_number() && right.is_number()) return std::min(left.number(), right.number());
  if ((right - left).is_nonnegative()) return left;
  return (left - right).is_nonnegative() ? right : opaque("min", left, right);
}

Dim max(const Dim& left, const Dim& right) {
  if (left.is_number() && right.is_number()) return std::max(left.number(), right.number());
  if ((right - left).is_nonnegative()) return right;
  return (left - right).is_nonnegative() ? left : opaque("max", left, right);
}

bool provably_differ(const Dim& left, const Dim& right) {
  if (left.is_number() && right.is_number()) return left != right;
  const Dim difference = left - right;
  return difference.is_number() && difference != 0;
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

Dims to_dims(std::span<const int64_t> shape) { return {shape.begin(), shape.end()}; }

std::optional<Shape> to_shape(std::span<const Dim> dims) {
  Shape shape;
  for (const Dim& dim : dims) {
    if (!dim.is_number()) return std::nullopt;
    shape.push_back(dim.number());
  }
  return shape;
}

std::string to_string(std::span<const Dim> dims) {
  std::vector<std::string> parts;
  for (const Dim& dim : dims) parts.push_back(dim.text());
  return "[" + join(parts) + "]";
}

}  // namespace tapetum
