#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "graph/graph.h"

namespace tapetum {

// Two operators that only optimised graphs hold. Their attribute "sizes" spells polynomials in the
// sizes of their inputs, so that no chain of integer operators keeps a rewritten value alive.

/// (x, witnesses...) -> x with those sizes.
inline constexpr std::string_view kSymbolicReshape = "tapetum.Reshape";
/// (witnesses...) -> those sizes, as an int64 tensor whose own shape is the attribute "shape".
inline constexpr std::string_view kSizes = "tapetum.Sizes";

/// Whether `reader` looks at nothing but the shape of that input.
bool reads_only_shape(const Value& reader, size_t input);

/// Builds values of symbolic sizes, from the first value that showed each symbol: its witness.
/// A result is absent where a symbol has no witness, or where `x` is absent.
class Sizes {
 public:
  void witness(const Value& value);

  /// `sizes` as an int64 tensor of that shape.
  Value tensor(const Dims& sizes, const Shape& shape) const;
  /// The cheapest reshape, which may be none.
  Value reshape(Value x, const Dims& shape) const;
  /// `x` must broadcast to `shape`.
  Value expand(const Value& x, const Dims& shape) const;

 private:
  struct Witness {
    Value value;
    int axis;
  };

  /// Appends to `inputs` the witnesses that it needs.
  std::optional<Ints> spell(const Dims& sizes, std::vector<Value>& inputs) const;

  std::unordered_map<std::string, Witness> witnesses_;
};

}  // namespace tapetum
