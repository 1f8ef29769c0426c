#pragma once

#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "graph/operator.h"

namespace tapetum::operators {

// What references share.

using Outputs = std::span<Tensor>;
using Reference = void (*)(const DataArguments&, Outputs);

/// Copies the elements of `source` into `output`, converting them to its type.
void store(const Tensor& source, Tensor& output);

/// Lets a reference reuse what its shape rule works out.
std::vector<TensorInfo> infos_of(std::span<const Tensor> tensors);

/// The first output of another operator's reference.
Tensor compute(std::string_view op, const std::vector<Tensor>& inputs, Attributes attributes = {});

/// Runs a reference for [batch, channels, height, width] on a first input and an output that are
/// channels-last.
void run_channels_last(std::string_view op, std::vector<Tensor> inputs,
                       const Attributes& attributes, Tensor& output);
Tensor to_channels_first(const Tensor& image);

/// Runs `reference` with every floating-point tensor narrower than `wide` converted to it.
void run_widened(Reference reference, DType wide, const DataArguments& in, Outputs out);

/// For a reference that need not know the 16-bit floats.
template <Reference kReference>
void without_halves(const DataArguments& in, Outputs out) {
  run_widened(kReference, DType::kFloat32, in, out);
}

/// For a reference whose only floating-point type is double.
template <Reference kReference>
void in_double(const DataArguments& in, Outputs out) {
  run_widened(kReference, DType::kFloat64, in, out);
}

/// As visit_dtype, for a type known to be one of C++'s own numbers: not bool, nor a 16-bit float.
template <class Visitor>
void visit_number(DType dtype, Visitor&& visitor) {
  visit_dtype(dtype, [&]<class T>(T zero) {
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) visitor(zero);
  });
}

/// As visit_dtype, for a type known to be float or double.
template <class Visitor>
void visit_real(DType dtype, Visitor&& visitor) {
  dtype == DType::kFloat64 ? visitor(0.0) : visitor(0.0F);
}

/// Calls `visitor` with the size of an element as a constant, so that memcpy becomes one move.
template <class Visitor>
void visit_element_size(DType dtype, Visitor&& visitor) {
  // clang-format off
  switch (size_of(dtype)) {
    case 1: return visitor(std::integral_constant<int64_t, 1>());
    case 2: return visitor(std::integral_constant<int64_t, 2>());
    case 4: return visitor(std::integral_constant<int64_t, 4>());
    default: return visitor(std::integral_constant<int64_t, 8>());
  }
  // clang-format on
}

/// Summed in double.
double dot(const float* left, const float* right, int64_t count);

/// Replaces `count` scores, `step` apart, by their exponentials relative to the largest, and
/// returns the sum of those.
double exponentiate(double* scores, int64_t count, int64_t step);

/// A shape seen as [outer, length, inner] around one axis.
struct AroundAxis {
  AroundAxis(std::span<const int64_t> shape, int64_t axis);

  /// Where an element lies. A lane is one of the outer * inner lines along the axis.
  int64_t offset(int64_t lane, int64_t index) const {
    return (lane / inner * length + index) * inner + lane % inner;
  }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

/// Counts a negative index from the end. Throws ModelError if it is out of range.
int64_t resolve_index(int64_t index, int64_t size);
Ints resolve_indices(const Tensor& indices, int64_t size);

/// The only element of a tensor, converted.
template <class T>
T single(const Tensor& tensor) {
  return tensor.to_vector<T>()[0];
}

/// Sets every element of `output` to the only one of `value`.
void fill(const Tensor& value, Tensor& output);
Tensor transposed(const Tensor& tensor, const Ints& order);

/// Copies the slices of `source` at `indices`, all in range, along `axis`.
void take(const Tensor& source, int64_t axis, const Ints& indices, Tensor& output);

}  // namespace tapetum::operators
