#pragma once

#include <cmath>
#include <unordered_map>

#include "base/error.h"
#include "support/dice.h"
#include "support/graphs.h"

namespace tapetum::test {

/// A graph while it grows, with the numbers that the references give for each value.
/// A motif that does not suit its input throws ModelError, as the builder does.
class Growth : public Dice {
 public:
  using Dice::Dice;

  Sample sample;
  /// What later motifs and the graph's outputs may read too.
  std::vector<Value> shared;

  static void require(bool condition) {
    if (!condition) throw ModelError("the motif does not suit");
  }

  const Tensor& numbers(const Value& value) {
    if (!value || value.tensor()) return value.tensor();
    if (!numbers_.contains(value)) {
      require(largest_count(value) <= kLargestValue);
      std::vector<Tensor> operands;
      for (const Value& operand : value.node().inputs) operands.push_back(numbers(operand));
      int index = 0;
      for (Tensor& result : value.node().operation.evaluate(operands))
        numbers_[value.sibling(index++)] = std::move(result);
    }
    return numbers_.at(value);
  }

  bool has_empty_value() const {
    return std::any_of(numbers_.begin(), numbers_.end(),
                       [](const auto& value) { return value.second.count() == 0; });
  }

  Value input(const Tensor& tensor, const Dims& declared) {
    Value made = sample.input(tensor, declared);
    numbers_[made] = tensor;
    return made;
  }

  Value constant(const Shape& shape, float scale = 1) {
    require(element_count(shape) <= kLargestValue);
    return Value::constant(floats(shape, -scale, scale));
  }

  /// Usually a constant, since rewrites want one; sometimes an input.
  Value weight(const Shape& shape, float scale = 1) {
    const Value fixed = constant(shape, scale);
    return one_in(8) ? input(fixed.tensor(), to_dims(shape)) : fixed;
  }

  /// Keeps a sum of `depth` products near one.
  static float gain(int64_t depth) { return 1.5F / std::sqrt(static_cast<float>(depth + 1)); }

  /// Sometimes gives `value` a second reader, which a rewrite must not overlook.
  Value inner(Value value) {
    if (one_in(10)) shared.push_back(value);
    return value;
  }

  /// Whether to get one detail of a pattern wrong.
  bool misses() { return one_in(12); }

  int64_t width() { return pick({1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 17, 24, 33, 49}); }
  int64_t axis_of(const Value& x) { return between(-x.rank(), x.rank() - 1); }

  /// `op` with its operands in either order.
  Value either(std::string_view op, const Value& one, const Value& other) {
    return one_in(2) ? make_node(op, {one, other}) : make_node(op, {other, one});
  }

  /// The sizes as a vector. Symbols are read from `like` at run time, as exporters do it.
  static Value sizes(const Dims& dims, const Value& like) {
    if (const auto numbers = to_shape(dims)) return op::ints(*numbers);
    std::vector<Value> parts;
    for (const Dim& dim : dims) parts.push_back(size(dim, like));
    return op::concat(parts, 0);
  }

  static Value view(const Value& x, const Dims& dims, const Value& like = {}) {
    return make_node("Reshape", {x, sizes(dims, like ? like : x)}, {{"allowzero", int64_t{1}}});
  }

 private:
  /// The references are slow.
  static constexpr int64_t kLargestValue = 60'000;

  static int64_t largest_count(const Value& value) {
    int64_t count = 1;
    for (const Dim& dim : value.shape()) count *= dim.is_number() ? dim.number() : 3;
    return count;
  }

  static Value size(const Dim& dim, const Value& like) {
    if (dim.is_number()) return op::ints({dim.number()});
    for (int begin = 0; begin < like.rank(); ++begin) {
      Value run = op::shape_of(like, begin, begin + 1);
      Dim whole = like.dim(begin);
      for (int end = begin + 1; whole != 0; ++end) {
        const Dim rest = floor_div(dim, whole);
        if (rest == 1) return run;
        if (rest.is_number() && rest * whole == dim) return op::mul(run, op::ints({rest.number()}));
        if (end == like.rank()) break;
        run = op::mul(run, op::shape_of(like, end, end + 1));
        whole = whole * like.dim(end);
      }
    }
    throw ModelError("no value has that size");
  }

  std::unordered_map<Value, Tensor> numbers_;
};

using Motif = Value (*)(Growth&, const Value&);

}  // namespace tapetum::test
