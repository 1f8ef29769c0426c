#include <algorithm>

#include "graph/operators/families.h"
#include "graph/operators/symbols.h"

namespace tapetum::operators {
namespace {
namespace padding_ops {

enum PadInput { kData, kPads, kValue, kAxes };
enum class Mode { kConstant, kReflect, kEdge, kWrap };

Mode mode_of(const Attributes& attributes) {
  return static_cast<Mode>(
      choice_attribute(attributes, "mode", {"constant", "reflect", "edge", "wrap"}));
}

Ints padded_axes(const Tensor& list, int rank) {
  return list ? normalise_axes(list.to_vector<int64_t>(), rank) : every_axis(rank);
}

Infos pad_rule(const ShapeArguments& in) {
  mode_of(in.attributes);
  const int64_t length = list_length(in[kPads], "the pads");
  expect_dtype(in[kValue], in[kData].dtype, "the value, like the data,");
  expect_single(in[kValue], "the value");
  expect_indices(in[kAxes], "the axes");
  Dims shape = in[kData].shape;
  if (in[kAxes] && !in[kAxes].constant) return {{in[kData].dtype, unknown_dims(shape.size())}};
  const Ints axes = padded_axes(in[kAxes].constant, in[kData].rank());
  unify(length, 2 * std::ssize(axes), "the number of pads and twice the number of axes");
  const auto pads = elements_of(in[kPads]);
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& size = shape[axes[i]];
    size = pads ? size + (*pads)[i] + (*pads)[i + axes.size()] : Dim::unknown();
    expect_at_least(size, 0, "each padded size");
  }
  return {{in[kData].dtype, shape}};
}

/// Which of `size` elements shows at `index`, which may lie outside them.
int64_t source_of(int64_t index, int64_t size, Mode mode) {
  if (size <= 0) fail<ModelError>("an empty axis can only be padded with a constant");
  if (mode == Mode::kEdge || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
  const int64_t period = mode == Mode::kWrap ? size : 2 * (size - 1);
  const int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - phase;
}

/// `x` with one more slice along `axis`, full of `value`.
Tensor with_slice_of(const Tensor& value, const Tensor& x, int64_t axis) {
  Shape shape = x.shape();
  shape[axis] = 1;
  Tensor slice(x.dtype(), shape);
  fill(value ? value : Tensor::scalar(0), slice);
  return compute("Concat", {x, slice}, {{"axis", axis}});
}

/// Negative pads crop, before anything is added.
Tensor pad_axis(const Tensor& x, int64_t axis, int64_t before, int64_t after, Mode mode,
                const Tensor& value) {
  const int64_t size = x.dim(axis);
  const int64_t first = std::max<int64_t>(-before, 0);
  const int64_t kept = size - first + std::min<int64_t>(after, 0);
  Ints indices(size + before + after);
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    const int64_t index = i - before;
    if (mode == Mode::kConstant) {
      indices[i] = index >= 0 && index < size ? index : size;
    } else {
      indices[i] = first + source_of(index - first, kept, mode);
    }
  }
  const Tensor source = mode == Mode::kConstant ? with_slice_of(value, x, axis) : x;
  return compute("Gather", {source, Tensor::vector(indices)}, {{"axis", axis}});
}

void pad(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  const Ints axes = padded_axes(in[kAxes], in[kData].rank());
  const int64_t* before = in[kPads].data<int64_t>();
  const int64_t* after = before + axes.size();
  Tensor x = in[kData];
  for (size_t i = 0; i < axes.size(); ++i) {
    if (before[i] == 0 && after[i] == 0) continue;
    x = pad_axis(x, axes[i], before[i], after[i], mode_of(in.attributes), in[kValue]);
  }
  store(x, out[0]);
}

}  // namespace padding_ops
}  // namespace

Family padding_family() {
  using namespace padding_ops;
  return {moving<pad_rule, pad, kData, kValue>("Pad", 2)};
}

}  // namespace tapetum::operators
