#include "backends/tenstorrent/rules/windows.h"

#include "backends/tenstorrent/plan/movement.h"
#include "base/arithmetic.h"

namespace tapetum::tenstorrent {
namespace {

Shape windows_of(const Shape& image, const Ints& window) {
  return {image[0] * ceil_div(image[1], window[0]) * ceil_div(image[2], window[1]),
          window[0] * window[1]};
}

/// For each token of the image, its place among the windows' tokens.
std::vector<uint32_t> places_in_windows(const Shape& image, const Ints& window) {
  const int64_t down = ceil_div(image[1], window[0]);
  const int64_t across = ceil_div(image[2], window[1]);
  std::vector<uint32_t> places;
  for (int64_t batch = 0; batch < image[0]; ++batch) {
    for (int64_t y = 0; y < image[1]; ++y) {
      for (int64_t x = 0; x < image[2]; ++x) {
        const int64_t which = (batch * down + y / window[0]) * across + x / window[1];
        places.push_back((which * window[0] + y % window[0]) * window[1] + x % window[1]);
      }
    }
  }
  return places;
}

std::string window_recipe(std::string_view verb, const Shape& image, const Ints& window) {
  return fmt::format("{} {} of {}", verb, to_string(window), to_string({image.data(), 3}));
}

}  // namespace

Array cut_windows(Emitter& out, const Array& image, const Ints& window, const Array& padding) {
  const Shape shape = windows_of(image.shape, window);
  Array table = image.reshaped(as_rows(image.shape));
  const int64_t tokens = table.dim(0);
  if (element_count(shape) > tokens) {
    table = padding ? concat(out, {table, padding.reshaped({1, -1})}, 0) : pad(out, table, 0, 0, 1);
  }
  const auto make = [=, whole = image.shape](const Tensor&) {
    std::vector<uint32_t> sources(element_count(shape), tokens);
    uint32_t token = 0;
    for (const uint32_t place : places_in_windows(whole, window)) sources[place] = token++;
    return Tensor::vector(sources);
  };
  return take_rows(out, table,
                   out.constant(shape, window_recipe("cut", image.shape, window), {}, make),
                   shape[1] % kTile == 0 ? Layout::kTiled : Layout::kRowMajor);
}

Array join_windows(Emitter& out, const Array& windows, const Ints& window, const Shape& image) {
  const Array places =
      out.constant({as_rows(image)[0]}, window_recipe("join", image, window), {},
                   [=](const Tensor&) { return Tensor::vector(places_in_windows(image, window)); });
  return take_rows(out, windows.reshaped(as_rows(windows.shape)), places, Layout::kTiled)
      .reshaped(image);
}

}  // namespace tapetum::tenstorrent
