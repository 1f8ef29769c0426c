#include "backends/tenstorrent/rules/rotary.h"

#include <algorithm>

#include "backends/tenstorrent/plan/movement.h"

namespace tapetum::tenstorrent {

Array rotate_heads(Emitter& out, const Array& heads, const Array& cosines, const Array& sines) {
  const auto tiles = [&](const Array& x) { return out.as(x, Layout::kTiled, Element::kBfloat16); };
  const auto table = [&](const Array& x) {
    return tiles(pad(out, x, 1, 0, heads.dim(3) - x.dim(1)).reshaped({1, 1, x.dim(0), -1}));
  };
  // The kernel multiplies each tile by it to exchange neighbouring channels.
  const Array exchange =
      out.constant({1, 1, kTile, kTile}, "exchange pairs", {}, [](const Tensor&) {
        Tensor matrix = Tensor::zeros(DType::kFloat32, {kTile, kTile});
        for (int64_t i = 0; i < kTile; ++i) matrix.mutable_data<float>()[i * kTile + (i ^ 1)] = 1;
        return matrix;
      });
  return out.call("experimental.rotary_embedding_llama",
                  {tiles(heads), table(cosines), table(sines), tiles(exchange)},
                  {{"is_decode_mode", false}}, {heads.shape, Element::kBfloat16, Layout::kTiled});
}

Array table_of_one_window(const Emitter& out, const Tensor& table, const Shape& image,
                          const Ints& window) {
  if (!table || image[1] % window[0] != 0 || image[2] % window[1] != 0) return {};
  const int64_t width = table.dim(1);
  const auto row = [width, across = image[2]](const Tensor& all, int64_t y, int64_t x) {
    return all.data<float>() + (y * across + x) * width;
  };
  for (int64_t y = 0; y < image[1]; ++y) {
    for (int64_t x = 0; x < image[2]; ++x) {
      const float* own = row(table, y, x);
      if (!std::equal(own, own + width, row(table, y % window[0], x % window[1]))) return {};
    }
  }
  const std::string recipe = fmt::format("window {} of {} columns", to_string(window), image[2]);
  return out.constant({window[0] * window[1], width}, recipe, table, [=](const Tensor& all) {
    std::vector<float> rows;
    for (int64_t y = 0; y < window[0]; ++y) {
      rows.insert(rows.end(), row(all, y, 0), row(all, y, window[1]));
    }
    return Tensor::vector(rows);
  });
}

}  // namespace tapetum::tenstorrent
