#include "graph/operators/resampling.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {

using Coordinates = Sampling::Coordinates;
using Mode = Sampling::Mode;
using Rounding = Sampling::Rounding;

/// Where in the input an output element lies. Dividing last keeps whole numbers exact.
double source_of(int64_t index, const Stretch& stretch, Coordinates coordinates) {
  const auto x = static_cast<double>(index);
  const auto input = static_cast<double>(stretch.input);
  const double output = stretch.exact_output;
  const double centred = (x + 0.5) * input / output - 0.5;
  switch (coordinates) {
    case Coordinates::kHalfPixel:
      break;
    case Coordinates::kHalfPixelSymmetric:
      return centred + input / 2 * (1 - stretch.output / output);
    case Coordinates::kPytorchHalfPixel:
      return stretch.output > 1 ? centred : 0;
    case Coordinates::kAlignCorners:
      return stretch.output > 1 ? x * (input - 1) / (stretch.output - 1) : 0;
    case Coordinates::kAsymmetric:
      return x * input / output;
    case Coordinates::kCropAndResize: {
      const double extent = (stretch.crop_end - stretch.crop_begin) * (input - 1);
      return stretch.crop_begin * (input - 1) +
             (stretch.output > 1 ? x * extent / (stretch.output - 1) : extent / 2);
    }
  }
  return centred;
}

bool is_cropped_out(double source, const Stretch& stretch, Coordinates coordinates) {
  return coordinates == Coordinates::kCropAndResize &&
         !(source >= 0 && source <= stretch.input - 1);
}

/// As source_of, but 0 for an element that is extrapolated, and so may lie anywhere.
double sampled_source(int64_t index, const Stretch& stretch, Coordinates coordinates) {
  const double source = source_of(index, stretch, coordinates);
  return is_cropped_out(source, stretch, coordinates) ? 0 : source;
}

double round_source(double source, Rounding rounding) {
  if (rounding == Rounding::kHalfDown) return std::ceil(source - 0.5);
  if (rounding == Rounding::kHalfUp) return std::floor(source + 0.5);
  return rounding == Rounding::kFloor ? std::floor(source) : std::ceil(source);
}

Ints nearest_indices(const Stretch& stretch, const Sampling& sampling) {
  Ints indices(stretch.output);
  for (int64_t i = 0; i < stretch.output; ++i) {
    const double source = sampled_source(i, stretch, sampling.coordinates);
    indices[i] = std::clamp<int64_t>(round_source(source, sampling.rounding), 0, stretch.input - 1);
  }
  return indices;
}

double filter_weight(double distance, const Sampling& sampling) {
  const double d = std::abs(distance);
  if (sampling.mode == Mode::kLinear) return std::max(1 - d, 0.0);
  return cubic_weight(d, sampling.cubic_coefficient);
}

Filter make_filter(const Stretch& stretch, const Sampling& sampling) {
  const double shrink =
      sampling.antialias ? std::min(stretch.exact_output / stretch.input, 1.0) : 1;
  const double radius = (sampling.mode == Mode::kLinear ? 1 : 2) / shrink;
  Filter filter(stretch.output);
  for (int64_t i = 0; i < stretch.output; ++i) {
    const double source = sampled_source(i, stretch, sampling.coordinates);
    double total = 0;
    for (auto k = static_cast<int64_t>(std::ceil(source - radius)); k < source + radius; ++k) {
      const int64_t index = std::clamp<int64_t>(k, 0, stretch.input - 1);
      const double weight = filter_weight((k - source) * shrink, sampling);
      if (weight == 0 || (sampling.exclude_outside && index != k)) continue;
      filter[i].push_back({index, weight});
      total += weight;
    }
    for (Tap& tap : filter[i]) tap.weight /= total;
  }
  return filter;
}

template <class T>
void apply_filter(const Tensor& input, int64_t axis, const Filter& filter, Tensor& output) {
  const AroundAxis sizes(input.shape(), axis);
  T* result = output.mutable_data<T>();
  for (int64_t block = 0; block < sizes.outer; ++block) {
    const T* x = input.data<T>() + block * sizes.length * sizes.inner;
    for (const std::vector<Tap>& taps : filter) {
      for (int64_t i = 0; i < sizes.inner; ++i) {
        double sum = 0;
        for (const Tap& tap : taps) sum += tap.weight * x[tap.index * sizes.inner + i];
        *result++ = static_cast<T>(sum);
      }
    }
  }
}

void resample_axis(const Tensor& input, const Stretch& stretch, const Sampling& sampling,
                   Tensor& output) {
  if (sampling.mode == Mode::kNearest) {
    return take(input, stretch.axis, nearest_indices(stretch, sampling), output);
  }
  const Filter filter = make_filter(stretch, sampling);
  visit_real(input.dtype(),
             [&]<class T>(T) { apply_filter<T>(input, stretch.axis, filter, output); });
}

/// Overwrites the elements that lie outside the input along one axis.
void extrapolate(const Stretch& stretch, const Sampling& sampling, Tensor& output) {
  const Tensor value = Tensor::scalar(sampling.extrapolation).cast(output.dtype());
  const size_t size = value.byte_size();
  const AroundAxis sizes(output.shape(), stretch.axis);
  for (int64_t i = 0; i < sizes.length; ++i) {
    if (!is_cropped_out(source_of(i, stretch, sampling.coordinates), stretch,
                        sampling.coordinates)) {
      continue;
    }
    for (int64_t block = 0; block < sizes.outer; ++block) {
      std::byte* slice = output.mutable_bytes() + (block * sizes.length + i) * sizes.inner * size;
      for (int64_t j = 0; j < sizes.inner; ++j) std::memcpy(slice + j * size, value.bytes(), size);
    }
  }
}

bool changes_nothing(const Stretch& stretch) {
  return stretch.input == stretch.output && stretch.exact_output == stretch.output &&
         stretch.crop_begin == 0 && stretch.crop_end == 1;
}

}  // namespace

Sampling::Sampling(const Attributes& attributes)
    : mode(static_cast<Mode>(choice_attribute(attributes, "mode", {"nearest", "linear", "cubic"}))),
      rounding(static_cast<Rounding>(
          choice_attribute(attributes, "nearest_mode",
                           {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}))),
      coordinates(static_cast<Coordinates>(
          choice_attribute(attributes, "coordinate_transformation_mode",
                           {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                            "align_corners", "asymmetric", "tf_crop_and_resize"}))),
      antialias(flag_attribute(attributes, "antialias")),
      exclude_outside(flag_attribute(attributes, "exclude_outside")),
      cubic_coefficient(attributes.get<float>("cubic_coeff_a", -0.75F)),
      extrapolation(attributes.get<float>("extrapolation_value", 0)) {}

double cubic_weight(double distance, double coefficient) {
  const double d = distance;
  const double a = coefficient;
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

Filter filter_of(const Stretch& stretch, const Sampling& sampling) {
  if (sampling.mode != Mode::kNearest) return make_filter(stretch, sampling);
  Filter filter;
  for (const int64_t index : nearest_indices(stretch, sampling)) filter.push_back({{index, 1}});
  return filter;
}

void resample(const Tensor& input, std::vector<Stretch> stretches, const Sampling& sampling,
              Tensor& output) {
  std::erase_if(stretches, changes_nothing);
  // Axes that shrink go first, so that no step is larger than both the input and the output.
  std::sort(stretches.begin(), stretches.end(), [](const Stretch& a, const Stretch& b) {
    return std::pair(a.output > a.input, -a.axis) < std::pair(b.output > b.input, -b.axis);
  });
  const bool mixes_integers =
      sampling.mode != Mode::kNearest && !is_floating(input.dtype()) && !stretches.empty();
  Tensor current = mixes_integers ? input.cast(DType::kFloat64) : input;
  for (const Stretch& stretch : stretches) {
    Shape shape = current.shape();
    shape[stretch.axis] = stretch.output;
    const bool is_final = &stretch == &stretches.back() && !mixes_integers;
    Tensor next = is_final ? output : Tensor(current.dtype(), shape);
    resample_axis(current, stretch, sampling, next);
    current = std::move(next);
  }
  if (mixes_integers) {
    double* values = current.mutable_data<double>();
    for (int64_t i = 0; i < current.count(); ++i) values[i] = std::nearbyint(values[i]);
  }
  if (mixes_integers || stretches.empty()) store(current, output);
  for (const Stretch& stretch : stretches) extrapolate(stretch, sampling, output);
}

}  // namespace tapetum::operators
