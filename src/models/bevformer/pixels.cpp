#include "models/bevformer/pixels.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace tapetum::bevformer {
namespace {

constexpr int64_t kRowsPerTask = 32;

/// An output's place between two inputs.
struct Between {
  int first;
  int second;
  float fraction;

  /// In OpenCV's 11-bit fixed point.
  std::array<int, 2> weights() const {
    return {static_cast<int>(std::lrint((1 - fraction) * 2048)),
            static_cast<int>(std::lrint(fraction * 2048))};
  }
};

std::vector<Between> places_between(int inputs, int outputs) {
  const double step = 1 / (static_cast<double>(outputs) / inputs);
  std::vector<Between> places(outputs);
  for (int i = 0; i < outputs; ++i) {
    const auto place = static_cast<float>((i + 0.5) * step - 0.5);
    const int below = static_cast<int>(std::floor(place));
    places[i] = {std::clamp(below, 0, inputs - 1), std::clamp(below + 1, 0, inputs - 1),
                 place - below};
  }
  return places;
}

/// Keeps the two rows that were last resized across, since the next output row often shares one.
class AcrossCache {
 public:
  AcrossCache(const Image& image, std::span<const Between> columns)
      : image_(image), columns_(columns) {
    for (const Between& column : columns) {
      weights_.push_back(column.first == column.second ? std::array{2048, 0} : column.weights());
    }
    for (auto& sums : sums_) sums.resize(3 * columns.size());
  }

  const int16_t* row(int y) {
    int16_t* const sums = sums_[y % 2].data();
    if (std::exchange(rows_[y % 2], y) == y) return sums;
    const uint8_t* const pixels = image_.row(y);
    for (size_t x = 0; x < columns_.size(); ++x) {
      const uint8_t* const left = pixels + 3 * columns_[x].first;
      const uint8_t* const right = pixels + 3 * columns_[x].second;
      const auto [near, far] = weights_[x];
      for (int c = 0; c < 3; ++c) sums[3 * x + c] = (near * left[c] + far * right[c]) >> 4;
    }
    return sums;
  }

 private:
  const Image& image_;
  std::span<const Between> columns_;
  std::vector<std::array<int, 2>> weights_;
  std::array<int, 2> rows_ = {-1, -1};
  std::array<std::vector<int16_t>, 2> sums_;
};

}  // namespace

Image resize_as_opencv(const Image& rgb, Size size, const Workers& workers) {
  const std::vector<Between> columns = places_between(rgb.width, size.width);
  const std::vector<Between> rows = places_between(rgb.height, size.height);
  Image resized = Image::blank(size);
  workers.for_ranges(size.height, kRowsPerTask, [&](int64_t begin, int64_t end) {
    AcrossCache across(rgb, columns);
    for (int64_t y = begin; y < end; ++y) {
      const int16_t* const upper = across.row(rows[y].first);
      const int16_t* const lower = across.row(rows[y].second);
      const auto near = static_cast<int16_t>(rows[y].weights()[0]);
      const auto far = static_cast<int16_t>(rows[y].weights()[1]);
      uint8_t* const out = resized.row(y);
      for (int i = 0, count = 3 * size.width; i < count; ++i) {
        out[i] = (((near * upper[i]) >> 16) + ((far * lower[i]) >> 16) + 2) >> 2;
      }
    }
  });
  return resized;
}

Tensor network_pixels(const Image& rgb, const Config& config, const Workers& workers) {
  constexpr float kBgrMeans[] = {103.53F, 116.28F, 123.675F};
  const Size size = config.input_size();
  const std::vector<Between> columns = places_between(rgb.width, config.scaled_size.width);
  const std::vector<Between> rows = places_between(rgb.height, config.scaled_size.height);
  Tensor pixels(DType::kFloat32, {1, size.height, size.width, 3});
  workers.for_ranges(size.height, kRowsPerTask, [&](int64_t begin, int64_t end) {
    std::vector<float> line(rgb.row_bytes());
    for (int64_t y = begin; y < end; ++y) {
      float* out = pixels.mutable_data<float>() + y * size.width * 3;
      float* const row_end = out + size.width * 3;
      if (y < std::ssize(rows)) {
        const uint8_t* const upper = rgb.row(rows[y].first);
        const uint8_t* const lower = rgb.row(rows[y].second);
        const float down = rows[y].fraction;
        for (size_t i = 0; i < line.size(); ++i) line[i] = upper[i] + down * (lower[i] - upper[i]);
        for (const auto [first, second, fraction] : columns) {
          for (int c = 0; c < 3; ++c) {
            const float left = line[3 * first + 2 - c];
            *out++ = left + fraction * (line[3 * second + 2 - c] - left) - kBgrMeans[c];
          }
        }
      }
      std::fill(out, row_end, 0.0F);
    }
  });
  return pixels;
}

}  // namespace tapetum::bevformer
