#include "media/mask_logits.h"

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "base/arithmetic.h"
#include "base/error.h"

namespace tapetum {
namespace {

/// Most tiles lie wholly inside or outside the mask, and are settled without interpolating.
constexpr int kTileSide = 64;

struct Tap {
  int index = 0;
  float weight = 0;
};

/// The logits that one pixel draws on along one axis: two for each of two steps. The first and the
/// last have the lowest and the highest index.
using Taps = std::array<Tap, 4>;

std::array<Tap, 2> bilinear_taps(int output, int outputs, int inputs) {
  const double position = std::max((output + 0.5) * inputs / outputs - 0.5, 0.0);
  const int before = static_cast<int>(position);
  const auto fraction = static_cast<float>(position - before);
  return {{{before, 1 - fraction}, {std::min(before + 1, inputs - 1), fraction}}};
}

/// Composes logits -> input, the crop to `content`, and content -> pixels.
std::vector<Taps> axis_taps(int logits, int input, int content, int pixels) {
  std::vector<Taps> axis(pixels);
  for (int pixel = 0; pixel < pixels; ++pixel) {
    Tap* next = axis[pixel].data();
    for (const Tap& outer : bilinear_taps(pixel, pixels, content)) {
      for (const Tap& inner : bilinear_taps(outer.index, input, logits)) {
        *next++ = {inner.index, outer.weight * inner.weight};
      }
    }
  }
  return axis;
}

/// The pixels of one tile along one axis, and the range of logits that they draw on.
struct TileAxis {
  TileAxis(std::span<const Taps> axis, int start_pixel)
      : taps(axis.subspan(start_pixel, std::min<size_t>(kTileSide, axis.size() - start_pixel))),
        start(start_pixel),
        first(taps.front().front().index),
        count(taps.back().back().index + 1 - first) {}

  std::span<const Taps> taps;
  int start;
  int first;
  int count;
};

struct Plane {
  const float* values;
  int64_t width;

  const float* row(int y) const { return values + y * width; }
};

int64_t count_positive(const Plane& plane, const TileAxis& across, const TileAxis& down) {
  int64_t positive = 0;
  for (int y = down.first; y < down.first + down.count; ++y) {
    const float* logits = plane.row(y) + across.first;
    positive += std::count_if(logits, logits + across.count, [](float logit) { return logit > 0; });
  }
  return positive;
}

void interpolate_tile(const Plane& plane, const TileAxis& across, const TileAxis& down,
                      Mask& band) {
  const size_t width = across.taps.size();
  std::vector<std::array<float, kTileSide>> widened(down.count);
  for (int y = 0; y < down.count; ++y) {
    const float* logits = plane.row(down.first + y);
    for (size_t x = 0; x < width; ++x) {
      for (const Tap& tap : across.taps[x]) widened[y][x] += tap.weight * logits[tap.index];
    }
  }
  for (size_t y = 0; y < down.taps.size(); ++y) {
    std::array<float, kTileSide> sums{};
    for (const Tap& tap : down.taps[y]) {
      const auto& row = widened[tap.index - down.first];
      for (int x = 0; x < kTileSide; ++x) sums[x] += tap.weight * row[x];
    }
    uint8_t* out = band.row(y) + across.start;
    for (size_t x = 0; x < width; ++x) out[x] = sums[x] > 0 ? 1 : 0;
  }
}

/// `band` is the blank rows of `down`. False if the tile leaves them so.
bool draw_tile(const Plane& plane, const TileAxis& across, const TileAxis& down, Mask& band) {
  const int64_t positive = count_positive(plane, across, down);
  if (positive == int64_t{across.count} * down.count) {
    for (size_t y = 0; y < down.taps.size(); ++y) {
      std::fill_n(band.row(y) + across.start, across.taps.size(), 1);
    }
  } else if (positive > 0) {
    interpolate_tile(plane, across, down, band);
  }
  return positive > 0;
}

/// Without padding, the first step is made one that changes nothing.
MaskGeometry in_two_steps(MaskGeometry geometry) {
  if (geometry.input == Size{} && geometry.content == Size{}) {
    geometry.input = geometry.content = geometry.logits;
  }
  return geometry;
}

void validate(const MaskGeometry& geometry, size_t logit_count) {
  const auto& [logits, image, input, content] = geometry;
  if (logits.width <= 0 || logits.height <= 0 ||
      logit_count != int64_t{logits.width} * logits.height) {
    fail<InputError>("{} mask logits do not make a plane of {}x{}", logit_count, logits.width,
                     logits.height);
  }
  if (content.width <= 0 || content.height <= 0 || content.width > input.width ||
      content.height > input.height) {
    fail<InputError>("an image scaled to {}x{} does not fit a model's input of {}x{}",
                     content.width, content.height, input.width, input.height);
  }
}

/// Neighbouring pixels along one axis that draw on the same logits, `first` to `last`.
struct PixelRun {
  int start;
  int count;
  int first;
  int last;
};

std::vector<PixelRun> pixel_runs(std::span<const Taps> axis) {
  std::vector<PixelRun> runs;
  for (int pixel = 0; pixel < std::ssize(axis); ++pixel) {
    const int first = axis[pixel].front().index;
    int last = first;
    for (const Tap& tap : axis[pixel]) last = tap.weight > 0 ? std::max(last, tap.index) : last;
    if (runs.empty() || runs.back().first != first || runs.back().last != last) {
      runs.push_back({pixel, 0, first, last});
    }
    ++runs.back().count;
  }
  return runs;
}

/// A cell is a run of rows by a run of columns. Its pixels lie between its least and greatest
/// logit.
class LogitCells {
 public:
  /// The area above a cut, as far as the logits alone settle it.
  struct Estimate {
    float cut;
    int64_t settled = 0;
    int64_t open = 0;
    std::vector<std::pair<const PixelRun*, const PixelRun*>> open_cells;
  };

  explicit LogitCells(const MaskGeometry& steps)
      : steps_(steps),
        columns_(axis_taps(steps.logits.width, steps.input.width, steps.content.width,
                           steps.image.width)),
        rows_(axis_taps(steps.logits.height, steps.input.height, steps.content.height,
                        steps.image.height)),
        across_(pixel_runs(columns_)),
        down_(pixel_runs(rows_)) {}

  Estimate estimate(const Plane& plane, float cut) const {
    constexpr uint8_t kAbove = 1;
    constexpr uint8_t kBelow = 2;
    Estimate found{cut};
    std::vector<uint8_t> sides(plane.width * steps_.logits.height);
    std::transform(plane.values, plane.values + sides.size(), sides.begin(),
                   [cut](float logit) { return logit > cut ? kAbove : kBelow; });
    std::vector<uint8_t> band(plane.width);
    for (const PixelRun& down : down_) {
      std::fill(band.begin(), band.end(), 0);
      for (int y = down.first; y <= down.last; ++y) {
        std::transform(band.begin(), band.end(), &sides[y * plane.width], band.begin(),
                       std::bit_or<>());
      }
      if (std::count(band.begin(), band.end(), kBelow) == plane.width) continue;
      for (const PixelRun& across : across_) {
        uint8_t cell = 0;
        for (int x = across.first; x <= across.last; ++x) cell |= band[x];
        if (cell == kBelow) continue;
        (cell == kAbove ? found.settled : found.open) += int64_t{down.count} * across.count;
        if (cell != kAbove) found.open_cells.emplace_back(&down, &across);
      }
    }
    return found;
  }

  int64_t area(const Plane& plane, const Estimate& estimate) const {
    int64_t pixels = estimate.settled;
    std::vector<float> widened;
    for (const auto& [down, across] : estimate.open_cells) {
      const int width = across->count;
      // Up to the last tap, even if that has no weight.
      const int height = rows_[down->start + down->count - 1].back().index + 1 - down->first;
      widened.assign(height * width, 0);
      for (int y = 0; y < height; ++y) {
        const float* logits = plane.row(down->first + y);
        for (int x = 0; x < width; ++x) {
          float sum = 0;
          for (const Tap& tap : columns_[across->start + x]) sum += tap.weight * logits[tap.index];
          widened[y * width + x] = sum;
        }
      }
      for (const Taps& taps : std::span(rows_).subspan(down->start, down->count)) {
        for (int x = 0; x < width; ++x) {
          float sum = 0;
          for (const Tap& tap : taps) {
            sum += tap.weight * widened[(tap.index - down->first) * width + x];
          }
          pixels += sum > estimate.cut ? 1 : 0;
        }
      }
    }
    return pixels;
  }

 private:
  MaskGeometry steps_;
  std::vector<Taps> columns_;
  std::vector<Taps> rows_;
  std::vector<PixelRun> across_;
  std::vector<PixelRun> down_;
};

}  // namespace

std::optional<float> stability_of(std::span<const float> logits, const MaskGeometry& geometry,
                                  float offset, float least) {
  const auto share = [](int64_t part, int64_t whole) {
    return whole == 0 ? 0 : static_cast<float>(part) / static_cast<float>(whole);
  };
  const MaskGeometry steps = in_two_steps(geometry);
  validate(steps, logits.size());
  const Plane plane{logits.data(), steps.logits.width};
  const LogitCells cells(steps);
  const LogitCells::Estimate sure = cells.estimate(plane, offset);
  const LogitCells::Estimate possible = cells.estimate(plane, -offset);
  if (share(sure.settled + sure.open, std::max<int64_t>(possible.settled, 1)) < least) {
    return std::nullopt;
  }
  const float stability = share(cells.area(plane, sure), cells.area(plane, possible));
  return stability >= least ? std::optional(stability) : std::nullopt;
}

CompactMask mask_from_logits(std::span<const float> logits, const MaskGeometry& geometry,
                             const Workers& workers) {
  const MaskGeometry steps = in_two_steps(geometry);
  validate(steps, logits.size());
  const Size size = checked_size(steps.image.width, steps.image.height);
  const std::vector<Taps> columns =
      axis_taps(steps.logits.width, steps.input.width, steps.content.width, size.width);
  const std::vector<Taps> rows =
      axis_taps(steps.logits.height, steps.input.height, steps.content.height, size.height);
  const Plane plane{logits.data(), steps.logits.width};

  CompactMask mask{size.width, size.height};
  std::vector<CompactMask> parts(ceil_div(size.height, kTileSide), mask);
  std::vector<Mask> bands(workers.threads());
  workers.for_each(std::ssize(parts), [&](int64_t part, int seat) {
    const TileAxis down(rows, part * kTileSide);
    Mask& band = bands[seat];
    if (band.pixels.empty()) band = Mask::blank({size.width, kTileSide});
    bool drawn = false;
    for (int x = 0; x < size.width; x += kTileSide)
      drawn |= draw_tile(plane, {columns, x}, down, band);
    if (!drawn) return;
    for (int y = 0; y < std::ssize(down.taps); ++y)
      parts[part].add_row(down.start + y, band.row(y));
    std::fill(band.pixels.begin(), band.pixels.end(), 0);
  });
  for (const CompactMask& part : parts) {
    mask.stretches.insert(mask.stretches.end(), part.stretches.begin(), part.stretches.end());
  }
  return mask;
}

}  // namespace tapetum
