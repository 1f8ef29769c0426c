#include <algorithm>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {

/// The same elements under another shape.
Infos relabel(const TensorInfo& input, Dims shape) {
  const bool fits = product(shape) == product(input.shape);
  return {with_elements({input.dtype, std::move(shape)}, fits ? input.elements : std::nullopt)};
}

void copy(const DataArguments& in, Outputs out) { store(in[0], out[0]); }

Infos identity_rule(const ShapeArguments& in) { return relabel(in[0], in[0].shape); }

Infos reshape_rule(const ShapeArguments& in) {
  const int64_t rank = list_length(in[1], "the shape");
  const bool allow_zero = flag_attribute(in.attributes, "allowzero");
  Dims shape = elements_of(in[1]).value_or(Dims());
  if (shape.size() != rank) return relabel(in[0], unknown_dims(rank));
  Dim* inferred = nullptr;
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim& size = shape[axis];
    expect_at_least(size, -1, "each size");
    if (size == 0 && !allow_zero) size = in[0].dim(axis);
    if (size != -1) continue;
    if (inferred != nullptr) fail<ModelError>("only one size may be -1");
    inferred = &size;
    size = 1;
  }
  const Dim count = product(in[0].shape);
  if (inferred != nullptr) *inferred = divide_exactly(count, product(shape), "the element count");
  if (provably_differ(count, product(shape))) {
    fail<ModelError>("the shape {} does not hold {} elements", to_string(shape), count.text());
  }
  return relabel(in[0], std::move(shape));
}

Infos flatten_rule(const ShapeArguments& in) {
  const int rank = in[0].rank();
  const int64_t given = in.attributes.get<int64_t>("axis", 1);
  const int axis = given == rank ? rank : normalise_axis(given, rank);
  const std::span<const Dim> sizes = in[0].shape;
  return relabel(in[0], {product(sizes.first(axis)), product(sizes.subspan(axis))});
}

Ints axes_of_size_one(const Dims& shape) {
  Ints axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) axes.push_back(axis);
  }
  return axes;
}

Ints sorted_axes(const TensorInfo& list, int rank) {
  Ints axes = normalise_axes(list.constant.to_vector<int64_t>(), rank);
  std::sort(axes.begin(), axes.end());
  return axes;
}

Infos squeeze_rule(const ShapeArguments& in) {
  const int rank = in[0].rank();
  if (!in[1] && !to_shape(in[0].shape)) return {TensorInfo::of_unknown_rank(in[0].dtype)};
  if (in[1]) {
    const int64_t count = list_length(in[1], "the axes");
    expect_rank_at_least(in[0], count, "the input");
    if (!in[1].constant) return relabel(in[0], unknown_dims(rank - count));
  }
  const Ints axes = in[1] ? sorted_axes(in[1], rank) : axes_of_size_one(in[0].shape);
  Dims shape = in[0].shape;
  for (size_t i = axes.size(); i-- > 0;) {
    const int64_t axis = axes[i];
    if (provably_differ(shape[axis], 1)) fail<ModelError>("the axis {} is not of size 1", axis);
    shape.erase(shape.begin() + axis);
  }
  return relabel(in[0], std::move(shape));
}

Infos unsqueeze_rule(const ShapeArguments& in) {
  // ONNX's own function bodies give a lone axis as a scalar.
  const bool is_lone = in[1].rank() == 0 && in[1].dtype == DType::kInt64;
  const int rank = in[0].rank() + (is_lone ? 1 : list_length(in[1], "the axes"));
  if (!in[1].constant) return relabel(in[0], unknown_dims(rank));
  Dims shape = in[0].shape;
  for (const int64_t axis : sorted_axes(in[1], rank)) shape.insert(shape.begin() + axis, 1);
  return relabel(in[0], std::move(shape));
}

/// The sizes from the axis `start` up to `end`.
Dims chosen_sizes(const Dims& shape, const Attributes& attributes) {
  const auto rank = static_cast<int64_t>(shape.size());
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t axis = attributes.get<int64_t>(name, fallback);
    return shape.begin() + std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const auto start = bound("start", 0);
  return {start, std::max(start, bound("end", rank))};
}

Infos shape_rule(const ShapeArguments& in) {
  const Dims sizes = chosen_sizes(in[0].shape, in.attributes);
  return {with_elements({DType::kInt64, {static_cast<int64_t>(sizes.size())}}, sizes)};
}

void shape(const DataArguments& in, Outputs out) {
  const Dims sizes = chosen_sizes(to_dims(in[0].shape()), in.attributes);
  store(Tensor::vector(to_shape(sizes).value()), out[0]);
}

Infos size_rule(const ShapeArguments& in) {
  return {with_elements({DType::kInt64, {}}, Dims{product(in[0].shape)})};
}

void size(const DataArguments& in, Outputs out) { fill(Tensor::scalar(in[0].count()), out[0]); }

Infos dropout_rule(const ShapeArguments& in) {
  expect_single(in[1], "the ratio");
  expect_single(in[2], "training_mode");
  Infos outputs{{in[0].dtype, in[0].shape}};
  if (in.output_count > 1) outputs.emplace_back(DType::kBool, in[0].shape);
  return outputs;
}

void dropout(const DataArguments& in, Outputs out) {
  if (in[2] && single<bool>(in[2]) && (!in[1] || single<double>(in[1]) != 0)) {
    fail<ModelError>("training mode is not supported; export the model for inference");
  }
  copy(in, out);
  if (out.size() > 1) fill(Tensor::scalar(true), out[1]);
}

}  // namespace

Family reshaping_family() {
  return {
      {"Dropout", 1, dropout_rule, dropout}, {"Flatten", 1, flatten_rule, copy},
      {"Identity", 1, identity_rule, copy},  {"Reshape", 2, reshape_rule, copy},
      {"Shape", 1, shape_rule, shape},       {"Size", 1, size_rule, size},
      {"Squeeze", 1, squeeze_rule, copy},    {"Unsqueeze", 2, unsqueeze_rule, copy},
  };
}

}  // namespace tapetum::operators
