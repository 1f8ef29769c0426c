#include "graph/operators/deformable.h"

#include <algorithm>
#include <cmath>

#include "graph/operators/families.h"
#include "graph/operators/fused.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"
#include "graph/operators/sliding_window.h"

namespace tapetum {

fused::TapMask tap_mask_of(const Attributes& attributes) {
  return static_cast<fused::TapMask>(
      operators::choice_attribute(attributes, "mask", {"none", "plain", "sigmoid"}));
}

namespace operators {
namespace {

Slides deform_slides(const Dims& image, const Dims& weight, const Attributes& attributes) {
  return slide_over(std::span(image).subspan(2), std::span(weight).subspan(2), attributes);
}

Infos deform_conv_rule(const ShapeArguments& in) {
  expect_floating(in[0], "the input");
  expect_rank(in[0], 4, "the input");
  expect_rank(in[1], 4, "the weight");
  for (const int i : {1, 2, 3, 4}) expect_dtype(in[i], in[0].dtype, "every other input");
  const int64_t groups = in.attributes.get<int64_t>("group", 1);
  const int64_t offset_groups = in.attributes.get<int64_t>("offset_group", 1);
  expect_at_least(std::min(groups, offset_groups), 1, "group and offset_group");
  divide_exactly(in[1].dim(0), groups, "the weight's first size");
  divide_exactly(in[0].dim(1), offset_groups, "the input's channels");
  unify(in[0].dim(1), in[1].dim(1) * groups, "the channels of the input and the weight");
  const Slides slides = deform_slides(in[0].shape, in[1].shape, in.attributes);
  const auto with_channels = [&](const Dim& channels) {
    return Dims{in[0].dim(0), channels, slides[0].positions, slides[1].positions};
  };
  const Dim taps = in[1].dim(2) * in[1].dim(3) * offset_groups;
  expect_shape(in[2], with_channels(taps * 2), "the offsets");
  expect_shape(in[3], {in[1].dim(0)}, "the bias");
  expect_shape(in[4], with_channels(taps), "the mask");
  return {{in[0].dtype, with_channels(in[1].dim(0))}};
}

void deform_conv(const DataArguments& in, Outputs out) {
  const Slides slides =
      deform_slides(to_dims(in[0].shape()), to_dims(in[1].shape()), in.attributes);
  const int64_t channels = in[0].dim(1);
  const int64_t height = in[0].dim(2);
  const int64_t width = in[0].dim(3);
  const int64_t taps = in[1].dim(2) * in[1].dim(3);
  const int64_t offset_groups = in.attributes.get<int64_t>("offset_group", 1);
  const int64_t group_outputs = out[0].dim(1) / in.attributes.get<int64_t>("group", 1);
  const int64_t depth = in[1].dim(1) * taps;
  const int64_t pixels = out[0].dim(2) * out[0].dim(3);
  const auto place = [&](int axis, int64_t position, int64_t tap) {
    const Slide& slide = slides[axis];
    return position * slide.stride + tap * slide.dilation - slide.pad_before.number();
  };
  std::vector<double> patch(channels * taps);
  for (int64_t index = 0; index < out[0].dim(0) * pixels; ++index) {
    const int64_t item = index / pixels;
    const int64_t pixel = index % pixels;
    for (int64_t i = 0; i < channels * taps; ++i) {
      const int64_t channel = i / taps;
      const int64_t tap = i % taps;
      const int64_t steered =
          (item * offset_groups + channel / (channels / offset_groups)) * taps + tap;
      const double* offset = in[2].data<double>() + 2 * steered * pixels + pixel;
      const double* plane = in[0].data<double>() + (item * channels + channel) * height * width;
      double sum = 0;
      fused::for_each_corner(place(0, pixel / out[0].dim(3), tap / in[1].dim(3)) + offset[0],
                             place(1, pixel % out[0].dim(3), tap % in[1].dim(3)) + offset[pixels],
                             height, width,
                             [&](int64_t at, double weight) { sum += weight * plane[at]; });
      patch[i] = in[4] ? sum * in[4].data<double>()[steered * pixels + pixel] : sum;
    }
    for (int64_t to = 0; to < out[0].dim(1); ++to) {
      const double* weights = in[1].data<double>() + to * depth;
      double sum = in[3] ? in[3].data<double>()[to] : 0;
      for (int64_t i = 0; i < depth; ++i) sum += weights[i] * patch[to / group_outputs * depth + i];
      out[0].mutable_data<double>()[(item * out[0].dim(1) + to) * pixels + pixel] = sum;
    }
  }
}

Infos fused_deform_conv_rule(const ShapeArguments& in) {
  expect_all_float32(in);
  const TensorInfo& steering = in[fused::kSteering];
  if (!steering) fail<ModelError>("the offsets are missing");
  Infos result = find_operator(fused::kConv)->shape_rule({in.inputs.first(3), in.attributes, 1});
  Dims shape = result[0].shape;
  shape[3] =
      in[1].dim(1) * in[1].dim(2) * (tap_mask_of(in.attributes) == fused::TapMask::kNone ? 2 : 3);
  expect_shape(steering, shape, "the offsets and mask");
  return result;
}

void fused_deform_conv(const DataArguments& in, Outputs out) {
  const Tensor steering = to_channels_first(in[fused::kSteering]);
  const auto part = [&](int64_t begin, int64_t end) {
    return compute("Slice", {steering, Tensor::vector<int64_t>({begin}),
                             Tensor::vector<int64_t>({end}), Tensor::vector<int64_t>({1})});
  };
  const int64_t taps = in[1].dim(1) * in[1].dim(2);
  const fused::TapMask kind = tap_mask_of(in.attributes);
  Tensor mask = kind == fused::TapMask::kNone ? Tensor() : part(2 * taps, 3 * taps);
  if (kind == fused::TapMask::kSigmoid) mask = compute("Sigmoid", {mask});
  run_channels_last("DeformConv", {in[0], to_channels_first(in[1]), part(0, 2 * taps), in[2], mask},
                    required_lists(in.attributes, {"strides", "pads", "dilations"}), out[0]);
}

Infos deformable_attention_rule(const ShapeArguments& in) {
  using enum fused::DeformableInput;
  for (const int i : {kMaps, kOffsets, kLogits, kAnchors}) {
    expect_dtype(in[i], DType::kFloat32, "every input but the sources");
  }
  expect_dtype(in[kSources], DType::kInt32, "the sources");
  expect_rank(in[kMaps], 4, "the maps");
  expect_rank(in[kLogits], 2, "the logits");
  expect_rank(in[kAnchors], 4, "the anchors");
  const int64_t heads = in.attributes.get<int64_t>("heads");
  expect_at_least(heads, 1, "heads");
  divide_exactly(in[kMaps].dim(3), heads, "the maps' channels");
  const Dim points = divide_exactly(in[kLogits].dim(1), heads, "the number of logits");
  expect_at_least(points, 1, "the number of points");
  expect_at_least(in[kAnchors].dim(2), 1, "the number of anchors");
  divide_exactly(points, in[kAnchors].dim(2), "the number of points");
  const Dim& queries = in[kLogits].dim(0);
  const Dim& views = in[kSources] ? in[kAnchors].dim(1) : in[kMaps].dim(0);
  expect_shape(in[kOffsets], {queries, in[kLogits].dim(1) * 2}, "the offsets");
  expect_shape(in[kAnchors], {queries, views, in[kAnchors].dim(2), 2}, "the anchors");
  expect_shape(in[kSources], {queries, views}, "the sources");
  return {{DType::kFloat32, {queries, in[kMaps].dim(3)}}};
}

void deformable_attention(const DataArguments& in, Outputs out) {
  using enum fused::DeformableInput;
  const int64_t heads = in.attributes.get<int64_t>("heads");
  const int64_t height = in[kMaps].dim(1);
  const int64_t width = in[kMaps].dim(2);
  const int64_t head_width = in[kMaps].dim(3) / heads;
  const int64_t points = in[kLogits].dim(1) / heads;
  const int64_t views = in[kAnchors].dim(1);
  const int64_t anchors = in[kAnchors].dim(2);
  for (int64_t lane = 0; lane < out[0].dim(0) * heads; ++lane) {
    const double* logits = in[kLogits].data<double>() + lane * points;
    std::vector<double> shares(logits, logits + points);
    const double total = exponentiate(shares.data(), points, 1);
    double* result = out[0].mutable_data<double>() + lane * head_width;
    std::fill_n(result, head_width, 0.0);
    int64_t seen = 0;
    for (int64_t view = 0; view < views; ++view) {
      const int64_t slot = lane / heads * views + view;
      const int64_t map = in[kSources] ? in[kSources].data<int32_t>()[slot] : view;
      if (map < 0 || map >= in[kMaps].dim(0)) continue;
      ++seen;
      for (int64_t p = 0; p < points; ++p) {
        const double* anchor = in[kAnchors].data<double>() + (slot * anchors + p % anchors) * 2;
        const double* offset = in[kOffsets].data<double>() + (lane * points + p) * 2;
        const auto add = [&](int64_t pixel, double weight) {
          const double* values =
              in[kMaps].data<double>() +
              ((map * height * width + pixel) * heads + lane % heads) * head_width;
          for (int64_t i = 0; i < head_width; ++i) result[i] += shares[p] * weight * values[i];
        };
        fused::for_each_corner(anchor[1] * height + offset[1] - 0.5,
                               anchor[0] * width + offset[0] - 0.5, height, width, add);
      }
    }
    for (int64_t i = 0; i < head_width && seen > 0; ++i) result[i] /= total * seen;
  }
}

}  // namespace

Family deformable_family() {
  return {
      {"DeformConv", 3, deform_conv_rule, in_double<deform_conv>},
      {fused::kDeformConv, 2, fused_deform_conv_rule, fused_deform_conv},
      {fused::kDeformableAttention, 4, deformable_attention_rule, in_double<deformable_attention>},
  };
}

}  // namespace operators
}  // namespace tapetum
