#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/operators/families.h"
#include "graph/operators/fused.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/sliding_window.h"

namespace tapetum::operators {
namespace {

Slides pool_slides(std::span<const Dim> image, const Attributes& attributes) {
  const size_t rank = image.size();
  const Dims kernel = to_dims(sizes_attribute(attributes, "kernel_shape", rank, 1));
  Slides slides = slide_over(image, kernel, attributes, flag_attribute(attributes, "ceil_mode"));
  const Ints pads = sizes_attribute(attributes, "pads", 2 * rank, 0, 0);
  for (size_t axis = 0; axis < rank; ++axis) {
    expect_at_least(image[axis], 1, "each size of the image");
    if (std::max(pads[axis], pads[axis + rank]) >= slides[axis].span().number()) {
      fail<ModelError>("the pads {} must be smaller than the kernel", to_string(pads));
    }
  }
  return slides;
}

Dims pooled_shape(const ShapeArguments& in) {
  expect_rank_at_least(in[0], 3, "the input");
  Dims shape{in[0].dim(0), in[0].dim(1)};
  for (const Slide& slide : pool_slides(std::span(in[0].shape).subspan(2), in.attributes)) {
    shape.push_back(slide.positions);
  }
  return shape;
}

Infos max_pool_rule(const ShapeArguments& in) {
  const TensorInfo& x = in[0];
  if (x.dtype != DType::kInt8 && x.dtype != DType::kUInt8) expect_floating(x, "the input");
  flag_attribute(in.attributes, "storage_order");
  const Dims shape = pooled_shape(in);
  Infos outputs{{x.dtype, shape}};
  if (in.output_count > 1) outputs.emplace_back(DType::kInt64, shape);
  return outputs;
}

constexpr int64_t kNowhere = -1;

/// Finds the first largest element, or a NaN, for each position in one channel.
template <class T>
void find_largest(const std::vector<TapRun>& runs, int64_t stride, const T* x, Ints& winners) {
  std::fill(winners.begin(), winners.end(), kNowhere);
  for (const TapRun& run : runs) {
    for (int64_t i = 0; i < run.length; ++i) {
      int64_t& winner = winners[run.position + i];
      const int64_t element = run.element + i * stride;
      if (winner == kNowhere || x[element] > x[winner] || std::isnan(x[element])) winner = element;
    }
  }
}

int64_t to_column_major(int64_t offset, const Slides& slides) {
  int64_t result = 0;
  for (size_t axis = slides.size(); axis-- > 0;) {
    const int64_t size = slides[axis].image.number();
    result = result * size + offset % size;
    offset /= size;
  }
  return result;
}

template <class T>
void max_pool_as(const DataArguments& in, Outputs out) {
  using Limits = std::numeric_limits<T>;
  // A dilated kernel can step over the whole image.
  constexpr T kOfNothing = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  const Dims shape = to_dims(in[0].shape());
  const Slides slides = pool_slides(std::span(shape).subspan(2), in.attributes);
  const std::vector<TapRun> runs = tap_runs(slides);
  const bool column_major = flag_attribute(in.attributes, "storage_order");
  const int64_t plane = AroundAxis(in[0].shape(), 1).inner;
  Ints winners(AroundAxis(out[0].shape(), 1).inner);
  T* result = out[0].mutable_data<T>();
  int64_t* indices = out.size() > 1 ? out[1].mutable_data<int64_t>() : nullptr;
  for (int64_t start = 0; start < in[0].count(); start += plane) {
    const T* x = in[0].data<T>() + start;
    find_largest(runs, slides.back().stride, x, winners);
    for (const int64_t winner : winners) *result++ = winner == kNowhere ? kOfNothing : x[winner];
    if (indices == nullptr) continue;
    for (const int64_t winner : winners) {
      *indices++ = winner == kNowhere
                       ? kNowhere
                       : start + (column_major ? to_column_major(winner, slides) : winner);
    }
  }
}

void max_pool(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  if (in[0].dtype() == DType::kInt8) return max_pool_as<int8_t>(in, out);
  if (in[0].dtype() == DType::kUInt8) return max_pool_as<uint8_t>(in, out);
  visit_real(in[0].dtype(), [&]<class T>(T) { max_pool_as<T>(in, out); });
}

Infos average_pool_rule(const ShapeArguments& in) {
  expect_floating(in[0], "the input");
  flag_attribute(in.attributes, "count_include_pad");
  return {{in[0].dtype, pooled_shape(in)}};
}

/// How many elements each position averages. What ceil_mode adds past the padding never counts.
Ints window_sizes(Slides slides, int64_t positions, const Attributes& attributes) {
  if (flag_attribute(attributes, "count_include_pad")) {
    for (Slide& slide : slides) {
      slide.image = slide.image + slide.pad_before + slide.pad_after;
      slide.pad_before = 0;
    }
  }
  Ints sizes(positions);
  for (const TapRun& run : tap_runs(slides)) {
    for (int64_t i = 0; i < run.length; ++i) ++sizes[run.position + i];
  }
  return sizes;
}

void average_pool(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  const Dims shape = to_dims(in[0].shape());
  const Slides slides = pool_slides(std::span(shape).subspan(2), in.attributes);
  const std::vector<TapRun> runs = tap_runs(slides);
  const int64_t plane = AroundAxis(in[0].shape(), 1).inner;
  const Ints sizes = window_sizes(slides, AroundAxis(out[0].shape(), 1).inner, in.attributes);
  double* y = out[0].mutable_data<double>();
  std::fill_n(y, out[0].count(), 0);
  for (int64_t start = 0; start < in[0].count(); start += plane) {
    const double* x = in[0].data<double>() + start;
    for (const TapRun& run : runs) {
      for (int64_t i = 0; i < run.length; ++i) {
        y[run.position + i] += x[run.element + i * slides.back().stride];
      }
    }
    for (const int64_t size : sizes) *y++ /= size;
  }
}

Infos global_pool_rule(const ShapeArguments& in) {
  expect_floating(in[0], "the input");
  expect_rank_at_least(in[0], 2, "the input");
  Dims shape{in[0].dim(0), in[0].dim(1)};
  shape.resize(in[0].rank(), 1);
  return {{in[0].dtype, shape}};
}

void reduce_planes(std::string_view op, const Tensor& x, Tensor& output) {
  const Tensor planes = x.reshaped({output.count(), AroundAxis(x.shape(), 1).inner});
  store(compute(op, {planes, Tensor::vector<int64_t>({1})}), output);
}

void global_average_pool(const DataArguments& in, Outputs out) {
  reduce_planes("ReduceMean", in[0], out[0]);
}
void global_max_pool(const DataArguments& in, Outputs out) {
  reduce_planes("ReduceMax", in[0], out[0]);
}

Attributes fused_pool_attributes(const Attributes& attributes) {
  return required_lists(attributes, {"kernel_shape", "strides", "pads"});
}

Infos fused_max_pool_rule(const ShapeArguments& in) {
  expect_all_float32(in);
  expect_rank(in[0], 4, "the image");
  const Slides slides =
      pool_slides(std::span(in[0].shape).subspan(1, 2), fused_pool_attributes(in.attributes));
  return {
      {DType::kFloat32, {in[0].dim(0), slides[0].positions, slides[1].positions, in[0].dim(3)}}};
}

void fused_max_pool(const DataArguments& in, Outputs out) {
  run_channels_last("MaxPool", {in[0]}, fused_pool_attributes(in.attributes), out[0]);
}

}  // namespace

Family pooling_family() {
  return {
      {"AveragePool", 1, average_pool_rule, in_double<average_pool>},
      {"GlobalAveragePool", 1, global_pool_rule, global_average_pool},
      {"GlobalMaxPool", 1, global_pool_rule, global_max_pool},
      {"MaxPool", 1, max_pool_rule, without_halves<max_pool>},
      {fused::kMaxPool, 1, fused_max_pool_rule, fused_max_pool},
  };
}

}  // namespace tapetum::operators
