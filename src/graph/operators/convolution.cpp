#include <algorithm>

#include "graph/operators/families.h"
#include "graph/operators/fused.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/sliding_window.h"

namespace tapetum::operators {
namespace {

/// The axes after the first two.
std::span<const Dim> spatial(const Dims& shape) { return std::span(shape).subspan(2); }

/// Checks what Conv and ConvTranspose have in common, and returns the number of groups.
int64_t check_operands(const ShapeArguments& in) {
  expect_floating(in[0], "the input");
  expect_rank_at_least(in[0], 3, "the input");
  expect_rank(in[1], in[0].rank(), "the weight, like the input,");
  for (const int i : {1, 2}) expect_dtype(in[i], in[0].dtype, "the weight and bias");
  if (in.attributes.has("kernel_shape")) {
    Dims shape = to_dims(in.attributes.get<Ints>("kernel_shape"));
    shape.insert(shape.begin(), {in[1].dim(0), in[1].dim(1)});
    expect_shape(in[1], shape, "the weight, by kernel_shape,");
  }
  const int64_t groups = in.attributes.get<int64_t>("group", 1);
  expect_at_least(groups, 1, "group");
  divide_exactly(in[1].dim(0), groups, "the weight's first size");
  return groups;
}

Infos conv_rule(const ShapeArguments& in) {
  const int64_t groups = check_operands(in);
  unify(in[0].dim(1), in[1].dim(1) * groups, "the channels of the input and the weight");
  expect_shape(in[2], {in[1].dim(0)}, "the bias");
  Dims shape{in[0].dim(0), in[1].dim(0)};
  for (const Slide& slide : slide_over(spatial(in[0].shape), spatial(in[1].shape), in.attributes)) {
    shape.push_back(slide.positions);
  }
  return {{in[0].dtype, shape}};
}

Infos conv_transpose_rule(const ShapeArguments& in) {
  const int64_t groups = check_operands(in);
  unify(in[0].dim(1), in[1].dim(0), "the channels of the input and the weight");
  Dims shape{in[0].dim(0), in[1].dim(1) * groups};
  expect_shape(in[2], {shape[1]}, "the bias");
  for (const Slide& slide : slide_back(spatial(in[0].shape), spatial(in[1].shape), in.attributes)) {
    shape.push_back(slide.image);
  }
  return {{in[0].dtype, shape}};
}

/// Adds what one input channel gives to one output channel.
template <bool kTransposed>
void accumulate_plane(const std::vector<TapRun>& runs, int64_t stride, const double* x,
                      const double* taps, double* y) {
  for (const TapRun& run : runs) {
    const double tap = taps[run.tap];
    for (int64_t i = 0; i < run.length; ++i) {
      if constexpr (kTransposed) {
        y[run.element + i * stride] += tap * x[run.position + i];
      } else {
        y[run.position + i] += tap * x[run.element + i * stride];
      }
    }
  }
}

template <bool kTransposed>
void convolve(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  const Dims x_shape = to_dims(in[0].shape());
  const Dims weight_shape = to_dims(in[1].shape());
  const Slides slides = kTransposed
                            ? slide_back(spatial(x_shape), spatial(weight_shape), in.attributes)
                            : slide_over(spatial(x_shape), spatial(weight_shape), in.attributes);
  const std::vector<TapRun> runs = in[1].count() == 0 ? std::vector<TapRun>() : tap_runs(slides);
  const AroundAxis input(in[0].shape(), 1);
  const AroundAxis output(out[0].shape(), 1);
  const int64_t taps = AroundAxis(in[1].shape(), 1).inner;
  const int64_t groups = in.attributes.get<int64_t>("group", 1);
  const int64_t group_inputs = input.length / groups;
  const int64_t group_outputs = output.length / groups;
  for (int64_t plane = 0; plane < output.outer * output.length; ++plane) {
    const int64_t image = plane / output.length;
    const int64_t to = plane % output.length;
    double* y = out[0].mutable_data<double>() + plane * output.inner;
    std::fill_n(y, output.inner, in[2] ? in[2].data<double>()[to] : 0);
    for (int64_t i = 0; i < group_inputs; ++i) {
      const int64_t from = to / group_outputs * group_inputs + i;
      const int64_t kernel =
          kTransposed ? from * group_outputs + to % group_outputs : to * group_inputs + i;
      accumulate_plane<kTransposed>(
          runs, slides.back().stride,
          in[0].data<double>() + (image * input.length + from) * input.inner,
          in[1].data<double>() + kernel * taps, y);
    }
  }
}

Attributes fused_conv_attributes(const Attributes& attributes) {
  return required_lists(attributes, {"strides", "pads", "dilations"});
}

Infos fused_conv_rule(const ShapeArguments& in) {
  expect_all_float32(in);
  expect_rank(in[0], 4, "the image");
  expect_rank(in[1], 4, "the weight");
  unify(in[0].dim(3), in[1].dim(3), "the channels of the image and the weight");
  expect_shape(in[2], {in[1].dim(0)}, "the bias");
  const Slides slides =
      slide_over(std::span(in[0].shape).subspan(1, 2), std::span(in[1].shape).subspan(1, 2),
                 fused_conv_attributes(in.attributes));
  return {
      {DType::kFloat32, {in[0].dim(0), slides[0].positions, slides[1].positions, in[1].dim(0)}}};
}

void fused_conv(const DataArguments& in, Outputs out) {
  run_channels_last("Conv", {in[0], to_channels_first(in[1]), in[2]},
                    fused_conv_attributes(in.attributes), out[0]);
}

}  // namespace

Family convolution_family() {
  return {
      {"Conv", 2, conv_rule, in_double<convolve<false>>},
      {"ConvTranspose", 2, conv_transpose_rule, in_double<convolve<true>>},
      {fused::kConv, 2, fused_conv_rule, fused_conv},
  };
}

}  // namespace tapetum::operators
