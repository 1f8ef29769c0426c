#pragma once

#include <vector>

#include "graph/operator.h"

namespace tapetum::operators {

/// Resize's attributes that say how to sample.
struct Sampling {
  enum class Mode { kNearest, kLinear, kCubic };
  enum class Rounding { kHalfDown, kHalfUp, kFloor, kCeil };
  enum class Coordinates {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kCropAndResize,
  };

  /// Throws ModelError for a bad attribute.
  explicit Sampling(const Attributes& attributes);

  Mode mode;
  Rounding rounding;
  Coordinates coordinates;
  bool antialias;
  bool exclude_outside;
  double cubic_coefficient;
  float extrapolation;
};

/// How one axis changes.
struct Stretch {
  int64_t axis;
  int64_t input;
  int64_t output;
  /// The scale times `input`: the output's size before it was rounded.
  double exact_output;
  /// The region to crop, as fractions of the input.
  double crop_begin = 0;
  double crop_end = 1;
};

/// What a Resize does to each axis that it names. Its shapes must be numbers.
std::vector<Stretch> stretches_of(const ShapeArguments& resize);

struct Tap {
  int64_t index;
  double weight;
};

/// Keys's cubic kernel, at a distance that is not negative.
double cubic_weight(double distance, double coefficient);

/// For each output element, the input elements that it mixes.
using Filter = std::vector<std::vector<Tap>>;

Filter filter_of(const Stretch& stretch, const Sampling& sampling);

/// Fills `output`, which is not empty, by resampling one axis at a time.
void resample(const Tensor& input, std::vector<Stretch> stretches, const Sampling& sampling,
              Tensor& output);

}  // namespace tapetum::operators
