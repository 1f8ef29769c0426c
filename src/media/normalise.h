#pragma once

#include <array>

#include "base/tensor.h"
#include "base/workers.h"
#include "media/image.h"

namespace tapetum {

/// Each channel becomes (value / 255 - mean) / deviation. The defaults are ImageNet's.
struct Normalisation {
  std::array<float, 3> mean = {0.485F, 0.456F, 0.406F};
  std::array<float, 3> deviation = {0.229F, 0.224F, 0.225F};
};

/// An RGB image as float32 [1, padded.height, padded.width, 3], with zeros to its right and below.
Tensor normalise(const Image& image, const Normalisation& normalisation, Size padded,
                 const Workers& workers);

}  // namespace tapetum
