#include <algorithm>
#include <cmath>

#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/resampling.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {

class Sampler {
 public:
  explicit Sampler(const Attributes& attributes)
      : mode_(static_cast<Mode>(
            choice_attribute(attributes, "mode", {"linear", "nearest", "cubic"}))),
        outside_(static_cast<Outside>(
            choice_attribute(attributes, "padding_mode", {"zeros", "border", "reflection"}))),
        align_corners_(flag_attribute(attributes, "align_corners")) {}

  /// Extends each of `taps` along one more axis, at a coordinate that runs from -1 to 1.
  void extend(const std::vector<Tap>& taps, double coordinate, int64_t size,
              std::vector<Tap>& longer) const {
    constexpr double kFar = 1e15;
    constexpr double kCubicCoefficient = -0.75;
    longer.clear();
    if (std::isnan(coordinate)) return;
    const double exact =
        align_corners_ ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
    const double x =
        std::clamp(mode_ == Mode::kNearest ? std::nearbyint(exact) : exact, -kFar, kFar);
    const int64_t reach = mode_ == Mode::kCubic ? 2 : 1;
    const auto below = static_cast<int64_t>(std::floor(x));
    for (int64_t index = below - reach + 1; index <= below + reach; ++index) {
      const double distance = std::abs(x - index);
      const double weight =
          mode_ == Mode::kCubic ? cubic_weight(distance, kCubicCoefficient) : 1 - distance;
      const int64_t source = source_of(index, size);
      if (weight == 0 || source < 0 || source >= size) continue;
      for (const Tap& tap : taps)
        longer.push_back({tap.index * size + source, tap.weight * weight});
    }
  }

 private:
  enum class Mode { kLinear, kNearest, kCubic };
  enum class Outside { kZeros, kBorder, kReflection };

  int64_t source_of(int64_t index, int64_t size) const {
    if (outside_ == Outside::kZeros) return index;
    if (outside_ == Outside::kBorder || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
    // The mirror is at the centre of the outermost element, or at its edge.
    const int64_t period = 2 * (align_corners_ ? size - 1 : size);
    const int64_t phase = (index % period + period) % period;
    return phase < size ? phase : period - phase - (align_corners_ ? 0 : 1);
  }

  Mode mode_;
  Outside outside_;
  bool align_corners_;
};

Infos grid_sample_rule(const ShapeArguments& in) {
  [[maybe_unused]] const Sampler checked(in.attributes);
  const TensorInfo& x = in[0];
  const TensorInfo& grid = in[1];
  expect_floating(x, "the input");
  expect_floating(grid, "the grid");
  expect_rank_at_least(x, 3, "the input");
  expect_rank(grid, x.rank(), "the grid, like the input,");
  for (int axis = 2; axis < x.rank(); ++axis) {
    expect_at_least(x.dim(axis), 1, "each size of the image");
  }
  unify(grid.dim(-1), x.rank() - 2, "the grid's last size and the number of spatial axes");
  Dims shape{unify(x.dim(0), grid.dim(0), "the batch sizes"), x.dim(1)};
  shape.insert(shape.end(), grid.shape.begin() + 1, grid.shape.end() - 1);
  return {{x.dtype, shape}};
}

void grid_sample(const DataArguments& in, Outputs out) {
  const Sampler sampler(in.attributes);
  const AroundAxis input(in[0].shape(), 1);
  const AroundAxis output(out[0].shape(), 1);
  const int axes = in[0].rank() - 2;
  std::vector<Tap> taps;
  std::vector<Tap> longer;
  for (int64_t point = 0; point < output.outer * output.inner; ++point) {
    // A point lists its coordinates from the last axis to the first.
    const double* coordinate = in[1].data<double>() + (point + 1) * axes;
    taps.assign(1, {0, 1});
    for (int axis = 0; axis < axes; ++axis) {
      sampler.extend(taps, *--coordinate, in[0].dim(axis + 2), longer);
      taps.swap(longer);
    }
    const double* plane = in[0].data<double>() + point / output.inner * input.length * input.inner;
    double* result = out[0].mutable_data<double>() + output.offset(point, 0);
    for (int64_t channel = 0; channel < input.length; ++channel, plane += input.inner) {
      double sum = 0;
      for (const Tap& tap : taps) sum += tap.weight * plane[tap.index];
      result[channel * output.inner] = sum;
    }
  }
}

}  // namespace

Family grid_sample_family() {
  return {{"GridSample", 2, grid_sample_rule, in_double<grid_sample>}};
}

}  // namespace tapetum::operators
