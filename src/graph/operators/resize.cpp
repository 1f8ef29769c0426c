#include <algorithm>
#include <cmath>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/resampling.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {
namespace resize_ops {

enum ResizeInput { kData, kRegion, kScales, kSizes };
enum class AspectPolicy { kStretch, kNotLarger, kNotSmaller };

/// An axis's new size, and, where the old is a number, what that was rounded from.
struct Target {
  Dim size;
  double exact = 0;
};

/// Exporters write an empty tensor for an input that they leave out.
bool is_given(const TensorInfo& input) { return input && input.shape != Dims{0}; }

Ints resized_axes(const ShapeArguments& in) {
  const int rank = in[kData].rank();
  return normalise_axes(in.attributes.get<Ints>("axes", every_axis(rank)), rank);
}

int64_t round_down(double size) {
  if (!(size < 0x1p62)) fail<ModelError>("a size overflows 64 bits");
  return static_cast<int64_t>(size);
}

Target scaled(const Dim& size, float scale) {
  if (!(scale > 0)) fail<ModelError>("each scale must be above 0, not {}", scale);
  const bool is_whole = scale == std::floor(scale);
  if (!size.is_number()) return {is_whole ? size * round_down(scale) : Dim::unknown()};
  const double exact = static_cast<double>(scale) * size.number();
  // Rounding to float, as ONNX Runtime does, makes 10 scaled by 0.7F come to 7 and not 6.
  return {round_down(is_whole ? exact : static_cast<float>(exact)), exact};
}

std::vector<Target> targets_by_scales(const Dims& sizes, const TensorInfo& scales) {
  expect_dtype(scales, DType::kFloat32, "the scales");
  expect_shape(scales, {static_cast<int64_t>(sizes.size())}, "the scales");
  std::vector<Target> targets(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    targets[i] = scales.constant ? scaled(sizes[i], scales.constant.data<float>()[i])
                                 : Target{Dim::unknown()};
  }
  return targets;
}

/// Scales every axis alike, by the least or the most that any of them asks for.
void keep_aspect(const Dims& sizes, AspectPolicy policy, std::vector<Target>& targets) {
  std::vector<double> scales;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (!sizes[i].is_number() || !targets[i].size.is_number()) break;
    expect_at_least(sizes[i], 1, "each size whose aspect ratio is kept");
    scales.push_back(targets[i].exact / sizes[i].number());
  }
  const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (scales.size() < sizes.size()) {
      targets[i] = {Dim::unknown()};
      continue;
    }
    const double exact = (policy == AspectPolicy::kNotLarger ? *least : *most) * sizes[i].number();
    targets[i] = {round_down(exact + 0.5), exact};
  }
}

std::vector<Target> targets_by_sizes(const Dims& sizes, const TensorInfo& wanted,
                                     AspectPolicy policy) {
  expect_dtype(wanted, DType::kInt64, "the sizes");
  expect_shape(wanted, {static_cast<int64_t>(sizes.size())}, "the sizes");
  const std::optional<Dims> known = elements_of(wanted);
  std::vector<Target> targets;
  for (const Dim& size : known ? *known : unknown_dims(sizes.size())) {
    expect_at_least(size, 0, "each size");
    targets.push_back({size, size.is_number() ? static_cast<double>(size.number()) : 0});
  }
  if (policy != AspectPolicy::kStretch) keep_aspect(sizes, policy, targets);
  return targets;
}

std::vector<Target> targets_of(const ShapeArguments& in, const Ints& axes) {
  if (is_given(in[kScales]) == is_given(in[kSizes]))
    fail<ModelError>("give either scales or sizes");
  const auto policy = static_cast<AspectPolicy>(choice_attribute(
      in.attributes, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}));
  Dims sizes;
  for (const int64_t axis : axes) sizes.push_back(in[kData].shape[axis]);
  return is_given(in[kScales]) ? targets_by_scales(sizes, in[kScales])
                               : targets_by_sizes(sizes, in[kSizes], policy);
}

bool crops(const Sampling& sampling) {
  return sampling.coordinates == Sampling::Coordinates::kCropAndResize;
}

Infos resize_rule(const ShapeArguments& in) {
  const Sampling sampling(in.attributes);
  if (sampling.mode != Sampling::Mode::kNearest) expect_numeric(in[kData], "the input");
  const Ints axes = resized_axes(in);
  if (crops(sampling)) {
    if (!in[kRegion]) fail<ModelError>("tf_crop_and_resize needs the input roi");
    expect_floating(in[kRegion], "roi");
    expect_shape(in[kRegion], {2 * static_cast<int64_t>(axes.size())}, "roi");
  }
  const std::vector<Target> targets = targets_of(in, axes);
  Dims shape = in[kData].shape;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (shape[axes[i]] == 0 && provably_differ(targets[i].size, 0)) {
      fail<ModelError>("the axis {} is empty, so it cannot grow", axes[i]);
    }
    shape[axes[i]] = targets[i].size;
  }
  return {{in[kData].dtype, shape}};
}

void resize(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  const Infos infos = infos_of(in.inputs);
  resample(in[kData], stretches_of({infos, in.attributes, in.output_count}),
           Sampling(in.attributes), out[0]);
}

}  // namespace resize_ops
}  // namespace

std::vector<Stretch> stretches_of(const ShapeArguments& resize) {
  using namespace resize_ops;
  const Ints axes = resized_axes(resize);
  const std::vector<Target> targets = targets_of(resize, axes);
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < axes.size(); ++i) {
    Stretch stretch{axes[i], resize[kData].dim(axes[i]).number(), targets[i].size.number(),
                    targets[i].exact};
    if (crops(Sampling(resize.attributes))) {
      const auto region = resize[kRegion].constant.to_vector<double>();
      stretch.crop_begin = region[i];
      stretch.crop_end = region[axes.size() + i];
    }
    stretches.push_back(stretch);
  }
  return stretches;
}

Family resize_family() {
  using namespace resize_ops;
  return {{"Resize", 1, resize_rule, without_halves<resize>}};
}

}  // namespace tapetum::operators
