#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"

namespace tapetum {

/// A size: a number, or a polynomial in sizes that only a run will know, such as 4*batch + 1.
///
/// Symbols are never evaluated. They let the compiler prove sizes equal; a run applies the shape
/// rules again, to numbers. So == means "provably equal", and != only "not provably equal".
class Dim {
 public:
  /// From each product of symbols, sorted, to its coefficient. The empty product is the constant.
  using Terms = std::map<std::vector<std::string>, int64_t>;

  Dim(int64_t number = 0) : constant_(number) {}

  /// Symbols stand for sizes, so they are taken not to be negative.
  static Dim symbol(const std::string& name);
  /// A new symbol, equal only to its own copies.
  static Dim unknown();

  bool is_number() const { return !terms_; }
  /// False if it involves a symbol from unknown(), whose name means nothing outside this process.
  bool is_named() const { return text().find('?') == std::string::npos; }
  /// Throws ModelError unless is_number().
  int64_t number() const;
  /// True if no sizes can make it negative.
  bool is_nonnegative() const;
  std::string text() const;
  Terms all_terms() const;

  // Arithmetic throws ModelError on overflow and on division by zero.
  friend Dim operator+(const Dim& left, const Dim& right);
  friend Dim operator-(const Dim& left, const Dim& right);
  friend Dim operator*(const Dim& left, const Dim& right);
  friend Dim floor_div(const Dim& left, const Dim& right);
  friend bool operator==(const Dim& left, const Dim& right);

 private:
  static Dim from_terms(Terms terms);

  int64_t constant_;
  std::shared_ptr<const Terms> terms_;
};

Dim floor_div(const Dim& left, const Dim& right);
/// What floor_div leaves. `right` must not be negative.
Dim floor_mod(const Dim& left, const Dim& right);
Dim min(const Dim& left, const Dim& right);
Dim max(const Dim& left, const Dim& right);
/// True if they differ whatever the symbols stand for.
bool provably_differ(const Dim& left, const Dim& right);

using Dims = std::vector<Dim>;

Dim product(std::span<const Dim> dims);
Dims to_dims(std::span<const int64_t> shape);
/// The numbers, if all are numbers.
std::optional<Shape> to_shape(std::span<const Dim> dims);
/// As in "[batch, 3, 224]".
std::string to_string(std::span<const Dim> dims);

}  // namespace tapetum
