#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/operator.h"

namespace tapetum::operators {

// What shape rules share. Every check throws ModelError, naming `what`, and passes an absent input.

using Infos = std::vector<TensorInfo>;

void expect_dtype(const TensorInfo& input, DType dtype, std::string_view what);
void expect_dtype(const TensorInfo& input, std::initializer_list<DType> allowed,
                  std::string_view what);
void expect_floating(const TensorInfo& input, std::string_view what);
/// Anything but bool.
void expect_numeric(const TensorInfo& input, std::string_view what);
void expect_integer(const TensorInfo& input, std::string_view what);
/// Int32 or int64.
void expect_indices(const TensorInfo& input, std::string_view what);
/// One element, at any rank.
void expect_single(const TensorInfo& input, std::string_view what);
void expect_all_float32(const ShapeArguments& in);
void expect_rank(const TensorInfo& input, int rank, std::string_view what);
void expect_rank_at_least(const TensorInfo& input, int rank, std::string_view what);
/// Sizes fail only if they provably differ: a run checks again, with numbers.
void expect_shape(const TensorInfo& input, const Dims& shape, std::string_view what);
void expect_broadcasts_to(const TensorInfo& input, const Dims& shape, std::string_view what);
void expect_at_least(const Dim& size, int64_t least, std::string_view what);

/// The better known of two sizes that must be equal.
Dim unify(const Dim& left, const Dim& right, std::string_view what);
/// The quotient of a division that must leave no remainder.
Dim divide_exactly(const Dim& size, const Dim& parts, std::string_view what);
Dim divide_up(const Dim& size, int64_t divisor);
/// NumPy's rule.
Dims broadcast(std::span<const Dim> left, std::span<const Dim> right);
Dims unknown_dims(int64_t count);
/// Makes each axis positive, and refuses repeats.
Ints normalise_axes(Ints axes, int rank);
/// 0 to rank - 1.
Ints every_axis(int64_t rank);

/// The attribute `axis`, made positive.
int axis_attribute(const Attributes& attributes, int rank, int64_t fallback);
/// An element type, by ONNX's number. Without a `fallback` the attribute is required.
DType dtype_attribute(const Attributes& attributes, std::string_view name,
                      std::optional<DType> fallback = std::nullopt);
/// An attribute that is 0 or 1.
bool flag_attribute(const Attributes& attributes, std::string_view name, bool fallback = false);
/// The position among `choices` of a string attribute. The first is the default.
int choice_attribute(const Attributes& attributes, std::string_view name,
                     std::initializer_list<std::string_view> choices);
/// A list of `count` sizes, none below `least` or so large that products could overflow.
/// Without a `fallback` for each the attribute is required.
Ints sizes_attribute(const Attributes& attributes, std::string_view name, size_t count,
                     int64_t least, std::optional<int64_t> fallback = std::nullopt);

/// The length of an int64 vector that has at most one entry for each axis of some tensor.
int64_t list_length(const TensorInfo& list, std::string_view what);
/// The contents of an integer tensor, as numbers or symbols, where they are known.
std::optional<Dims> elements_of(const TensorInfo& input);
/// The contents of a list of sizes, with a new symbol for each if they are not known.
Dims listed_sizes(const TensorInfo& list, int64_t length, std::string_view what);
/// Records the contents of a small int64 output: as a constant if all are numbers.
TensorInfo with_elements(TensorInfo output, std::optional<Dims> elements);

}  // namespace tapetum::operators
