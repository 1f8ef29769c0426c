#include "base/arithmetic.h"
#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "compiler/view.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {
namespace {

/// Swaps "which window across" with "which row in the window", in either direction.
const Ints kSwapMiddle = {0, 1, 3, 2, 4, 5};

/// A Transpose as a view of the memory that it reads.
StridedView view_of(const Value& transpose) {
  const Value& x = transpose.operand(0);
  return StridedView::of(before_reshaping(x))
      .reshaped(x.shape())
      .permuted(permutation_of(transpose));
}

/// An image's axes split as [batch, down, window height, across, window width, channels].
/// Empty unless the windows fill it. Windows one token wide or high are only a transpose.
Dims tiling(const Value& image, const std::optional<Dim>& height, const std::optional<Dim>& width) {
  if (!height || !width || *height == 1 || *width == 1) return {};
  const auto down = exact_quotient(image.dim(1), *height);
  const auto across = exact_quotient(image.dim(2), *width);
  if (!down || !across || !to_shape(Dims{*down, *height, *across, *width})) return {};
  return {image.dim(0), *down, *height, *across, *width, image.dim(3)};
}

Value as_partition(const Value& transpose, const Sizes& sizes) {
  const StridedView view = view_of(transpose);
  const Value& image = view.source;
  const Axis digits = view.flat();
  if (image.rank() != 4 || digits.size() < 3) return {};
  const Dims tiles =
      tiling(image, digits.end()[-2].size, exact_quotient(digits.back().size, image.dim(3)));
  if (tiles.empty() ||
      StridedView::of(image).reshaped(tiles).permuted(kSwapMiddle).flat() != digits) {
    return {};
  }
  const Ints window = {tiles[2].number(), tiles[4].number()};
  return sizes.reshape(make_node(fused::kWindowPartition, {image}, {{"window", window}}),
                       transpose.shape());
}

Value as_merge(const Value& image, const Sizes& sizes) {
  const StridedView view = view_of(image.operand(0));
  const Value& stored = view.source;
  const Axis digits = view.flat();
  // Where the windows are cut from each token's channels, it is a pixel shuffle.
  if (image.rank() != 4 || digits.size() < 3 || stored.dim(-1) != image.dim(3)) return {};
  const Dims tiles =
      tiling(image, digits.end()[-3].size, exact_quotient(digits.back().size, image.dim(3)));
  if (tiles.empty()) return {};
  const Dims windows = {tiles[0] * tiles[1] * tiles[3], tiles[2], tiles[4], tiles[5]};
  const Dims grid = {tiles[0], tiles[1], tiles[3], tiles[2], tiles[4], tiles[5]};
  if (StridedView::of(stored).reshaped(grid).permuted(kSwapMiddle).flat() != digits) return {};
  const Value cut = sizes.reshape(stored, windows);
  const Ints size = {image.dim(1).number(), image.dim(2).number()};
  return cut ? make_node(fused::kWindowMerge, {cut}, {{"size", size}}) : cut;
}

/// Whether `inner` is the smaller image, and differs only within the last of `windows`.
bool ends_in_last_windows(const Value& inner, const Value& outer, const Value& windows) {
  if (inner.dim(0) != outer.dim(0) || inner.dim(3) != outer.dim(3)) return false;
  for (const int axis : {1, 2}) {
    const auto sizes = to_shape(Dims{inner.dim(axis), outer.dim(axis), windows.dim(axis)});
    if (!sizes) return false;
    const auto [part, whole, window] = std::tuple((*sizes)[0], (*sizes)[1], (*sizes)[2]);
    if (part > whole || ceil_div(part, window) != ceil_div(whole, window)) return false;
  }
  return true;
}

/// Whether a Pad adds zeros, and only after the last elements.
bool appends_zeros(const Value& pad) {
  const Tensor& listed = pad.operand(1).tensor();
  if (!listed || pad.attributes().get<std::string>("mode", "constant") != "constant") return false;
  Ints before = listed.to_vector<int64_t>();
  before.resize(before.size() / 2);
  return before == Ints(before.size(), 0) && (!pad.operand(2) || number_in(pad.operand(2)) == 0);
}

Value absorb_pad(const Value& partition) {
  const Value& pad = partition.operand(0);
  const Value& image = pad.operand(0);
  if (partition.operand(1) || !appends_zeros(pad)) return {};
  return ends_in_last_windows(image, pad, partition) ? with_first_operand(partition, image)
                                                     : Value();
}

Value absorb_crop(const Value& crop) {
  const Value& merge = crop.operand(0);
  const Value& windows = merge.operand(0);
  if (slice_origin(crop) != Ints(4, 0) || !ends_in_last_windows(crop, merge, windows)) return {};
  return make_node(fused::kWindowMerge, {windows},
                   {{"size", Ints{crop.dim(1).number(), crop.dim(2).number()}}});
}

}  // namespace

Value form_windows(const Value& value, const Surroundings& around) {
  if (value.dtype() != DType::kFloat32) return {};
  const Value& x = value.operand(0);
  if (value.is("Transpose")) return as_partition(value, around.sizes);
  if (is_reshaping(value) && x.is("Transpose")) return as_merge(value, around.sizes);
  if (value.is(fused::kWindowPartition) && x.is("Pad")) return absorb_pad(value);
  return value.is("Slice") && x.is(fused::kWindowMerge) ? absorb_crop(value) : Value();
}

}  // namespace tapetum::rules
