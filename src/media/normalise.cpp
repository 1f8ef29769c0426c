#include "media/normalise.h"

#include <algorithm>

#include "base/error.h"

namespace tapetum {
namespace {

using Table = std::array<std::array<float, 256>, 3>;

Table tabulate(const Normalisation& normalisation) {
  Table table{};
  for (int channel = 0; channel < 3; ++channel) {
    for (int value = 0; value < 256; ++value) {
      table[channel][value] =
          (value / 255.0 - normalisation.mean[channel]) / normalisation.deviation[channel];
    }
  }
  return table;
}

}  // namespace

Tensor normalise(const Image& image, const Normalisation& normalisation, Size padded,
                 const Workers& workers) {
  validate_rgb(image);
  if (padded.width < image.width || padded.height < image.height) {
    fail<InputError>("a {}x{} image cannot be padded to {}x{}", image.width, image.height,
                     padded.width, padded.height);
  }
  constexpr int kRowsPerTask = 64;
  const Table table = tabulate(normalisation);
  Tensor tensor(DType::kFloat32, {1, padded.height, padded.width, 3});
  float* const values = tensor.mutable_data<float>();
  const int64_t row_length = int64_t{padded.width} * 3;
  workers.for_ranges(padded.height, kRowsPerTask, [&](int64_t begin, int64_t end) {
    for (int64_t y = begin; y < end; ++y) {
      float* out = values + y * row_length;
      if (y < image.height) {
        const uint8_t* in = image.row(y);
        for (int x = 0; x < image.width; ++x) {
          for (const auto& channel : table) *out++ = channel[*in++];
        }
      }
      std::fill(out, values + (y + 1) * row_length, 0.0F);
    }
  });
  return tensor;
}

}  // namespace tapetum
