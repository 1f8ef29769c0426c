#include <algorithm>

#include "base/arithmetic.h"
#include "graph/operators/families.h"
#include "graph/operators/fused.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {

Infos partition_rule(const ShapeArguments& in) {
  const TensorInfo& image = in[0];
  expect_all_float32(in);
  expect_rank(image, 4, "the image");
  expect_shape(in[1], {image.dim(3)}, "the padding");
  const Ints window = sizes_attribute(in.attributes, "window", 2, 1);
  const Dim count = divide_up(image.dim(1), window[0]) * divide_up(image.dim(2), window[1]);
  return {{DType::kFloat32, {image.dim(0) * count, window[0], window[1], image.dim(3)}}};
}

Infos merge_rule(const ShapeArguments& in) {
  const TensorInfo& windows = in[0];
  expect_all_float32(in);
  expect_rank(windows, 4, "the windows");
  const Ints size = sizes_attribute(in.attributes, "size", 2, 1);
  const auto count_along = [&](int axis) {
    expect_at_least(windows.dim(axis + 1), 1, "each size of a window");
    return floor_div(size[axis] - 1, windows.dim(axis + 1)) + 1;
  };
  const Dim batch =
      divide_exactly(windows.dim(0), count_along(0) * count_along(1), "the number of windows");
  return {{DType::kFloat32, {batch, size[0], size[1], windows.dim(3)}}};
}

/// Calls `visit(offset in the windows, offset in the image, length)`, all in elements, for each
/// piece of an image row that lies in one window.
template <class Visit>
void for_each_window_row(const Tensor& image, const Tensor& windows, Visit visit) {
  if (image.count() == 0) return;
  const int64_t height = image.dim(1);
  const int64_t width = image.dim(2);
  const int64_t channels = image.dim(3);
  const int64_t window_height = windows.dim(1);
  const int64_t window_width = windows.dim(2);
  const int64_t down = ceil_div(height, window_height);
  const int64_t across = ceil_div(width, window_width);
  for (int64_t row = 0; row < image.dim(0) * height; ++row) {
    const int64_t y = row % height;
    int64_t window = (row / height * down + y / window_height) * across;
    for (int64_t x = 0; x < width; x += window_width, ++window) {
      visit((window * window_height + y % window_height) * window_width * channels,
            (row * width + x) * channels, std::min(window_width, width - x) * channels);
    }
  }
}

void partition(const DataArguments& in, Outputs out) {
  const int64_t channels = in[0].dim(3);
  const Tensor padding = in[1] ? in[1] : Tensor::zeros(DType::kFloat32, {channels});
  float* windows = out[0].mutable_data<float>();
  for (int64_t token = 0; token < out[0].count(); token += channels) {
    std::copy_n(padding.data<float>(), channels, windows + token);
  }
  for_each_window_row(in[0], out[0], [&](int64_t to, int64_t from, int64_t length) {
    std::copy_n(in[0].data<float>() + from, length, windows + to);
  });
}

void merge(const DataArguments& in, Outputs out) {
  for_each_window_row(out[0], in[0], [&](int64_t from, int64_t to, int64_t length) {
    std::copy_n(in[0].data<float>() + from, length, out[0].mutable_data<float>() + to);
  });
}

}  // namespace

Family windows_family() {
  return {
      {fused::kWindowMerge, 1, merge_rule, merge},
      {fused::kWindowPartition, 1, partition_rule, partition},
  };
}

}  // namespace tapetum::operators
