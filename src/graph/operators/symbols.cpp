#include "graph/operators/symbols.h"

#include <algorithm>
#include <numeric>

#include "graph/operators/strides.h"

namespace tapetum::operators {
namespace {

bool is_small(const Dims& dims) {
  const auto shape = to_shape(dims);
  return shape && element_count(*shape) <= kSmallTensor;
}

/// Appends the input's elements to `pool`, and returns their places there.
Tensor stand_in(const TensorInfo& input, Dims& pool) {
  const auto elements = is_small(input.shape) ? elements_of(input) : std::nullopt;
  if (!elements) return {};
  Ints places(elements->size());
  std::iota(places.begin(), places.end(), pool.size());
  pool.insert(pool.end(), elements->begin(), elements->end());
  return Tensor::from(to_shape(input.shape).value(), places);
}

bool are_ordered(const Dim& left, const Dim& right) {
  return (left - right).is_nonnegative() || (right - left).is_nonnegative();
}

}  // namespace

std::optional<Dims> combine_elements(const TensorInfo& left, const TensorInfo& right,
                                     SizeFunction function) {
  if (!left.elements && !right.elements) return std::nullopt;
  const Dims dims = broadcast(left.shape, right.shape);
  if (!is_small(dims)) return std::nullopt;
  const auto lefts = elements_of(left);
  const auto rights = elements_of(right);
  if (!lefts || !rights) return std::nullopt;
  const auto strides = [&](const TensorInfo& input) {
    return broadcast_strides(to_shape(input.shape).value(), dims.size());
  };
  Dims result;
  for (RowWalk row(to_shape(dims).value(), {strides(left), strides(right)}); row; row.next()) {
    for (int64_t i = 0; i < row.length(); ++i) {
      const auto element = function((*lefts)[row.offset(0) + i * row.step(0)],
                                    (*rights)[row.offset(1) + i * row.step(1)]);
      if (!element) return std::nullopt;
      result.push_back(*element);
    }
  }
  return result;
}

// Where neither is provably the answer, the answer is a new symbol, which must not be negative.

std::optional<Dim> smaller_size(const Dim& left, const Dim& right) {
  const bool is_size = left.is_nonnegative() && right.is_nonnegative();
  return is_size || are_ordered(left, right) ? std::optional(min(left, right)) : std::nullopt;
}

std::optional<Dim> larger_size(const Dim& left, const Dim& right) {
  const bool is_size = left.is_nonnegative() || right.is_nonnegative();
  return is_size || are_ordered(left, right) ? std::optional(max(left, right)) : std::nullopt;
}

Infos move_elements(const ShapeArguments& in, Infos outputs, Reference reference,
                    const std::vector<int>& data) {
  const auto is_symbolic = [](const TensorInfo& input) { return input.elements.has_value(); };
  if (std::none_of(in.inputs.begin(), in.inputs.end(), is_symbolic)) return outputs;
  Dims pool{0};  // A zero that the reference makes up stands for itself.
  std::vector<Tensor> inputs;
  for (const TensorInfo& input : in.inputs) {
    const bool moves = data.empty() || std::count(data.begin(), data.end(), inputs.size()) > 0;
    if (moves && input && input.dtype != DType::kInt64) return outputs;
    inputs.push_back(moves && input ? stand_in(input, pool) : input.constant);
    if (input && !inputs.back()) return outputs;
  }
  std::vector<Tensor> results;
  for (const TensorInfo& output : outputs) {
    if (!is_small(output.shape)) return outputs;
    results.emplace_back(DType::kInt64, to_shape(output.shape).value());
  }
  reference({inputs, in.attributes, in.output_count}, results);
  for (size_t i = 0; i < outputs.size(); ++i) {
    Dims elements;
    for (const int64_t place : results[i].values<int64_t>()) elements.push_back(pool[place]);
    outputs[i] = with_elements(outputs[i], std::move(elements));
  }
  return outputs;
}

}  // namespace tapetum::operators
