#pragma once

#include <span>
#include <vector>

#include "graph/operator.h"

namespace tapetum::operators {

/// How a kernel slides along one axis: at `position`, its tap `k` lies on the image's element
/// position * stride + k * dilation - pad_before.
struct Slide {
  Dim image;
  Dim kernel;
  Dim positions;
  Dim pad_before;
  int64_t stride = 1;
  int64_t dilation = 1;
  /// Set by slide_over alone.
  Dim pad_after;

  /// From the first tap to the last, inclusive.
  Dim span() const { return (kernel - 1) * dilation + 1; }
};

using Slides = std::vector<Slide>;

/// Reads ONNX's attributes auto_pad, pads, strides and dilations. With `round_up`, as for
/// ceil_mode, a last position that overhangs the padding counts too.
Slides slide_over(std::span<const Dim> image, std::span<const Dim> kernel,
                  const Attributes& attributes, bool round_up = false);
/// The slides that would give `positions`, as ConvTranspose finds them. Also reads output_padding
/// and output_shape.
Slides slide_back(std::span<const Dim> positions, std::span<const Dim> kernel,
                  const Attributes& attributes);

/// Consecutive positions at which one tap lies inside the image. All are row-major offsets.
struct TapRun {
  int64_t tap = 0;
  int64_t position = 0;
  /// Moves by the last axis's stride for each position.
  int64_t element = 0;
  int64_t length = 1;
};

/// Every meeting of a tap and an element, with each position's taps in order. Sizes must be
/// numbers.
std::vector<TapRun> tap_runs(const Slides& slides);

/// Only the lists called `names`, all of which are required.
Attributes required_lists(const Attributes& attributes, std::initializer_list<const char*> names);

}  // namespace tapetum::operators
