#include "graph/operators/deformable.h"

#include <algorithm>

#include "backends/tenstorrent/plan/arithmetic.h"
#include "backends/tenstorrent/plan/movement.h"
#include "backends/tenstorrent/rules/heads.h"
#include "backends/tenstorrent/rules/rules.h"
#include "base/arithmetic.h"

namespace tapetum::tenstorrent {
namespace {

/// Each of the first `count` columns from `first`, `times` over.
Ints each_repeated(int64_t first, int64_t count, int64_t times) {
  Ints sources(count * times);
  for (size_t i = 0; i < sources.size(); ++i) sources[i] = first + static_cast<int64_t>(i) / times;
  return sources;
}

/// Turns `count` offsets, as x and y in pixels, into grid_sample's units.
Array per_pixel(const Emitter& out, int64_t count, int64_t height, int64_t width) {
  return out.constant({2 * count}, fmt::format("{} steps in {}x{}", count, height, width), {},
                      [=](const Tensor&) {
                        std::vector<float> steps(2 * count, 2.0F / static_cast<float>(width));
                        for (int64_t i = 0; i < count; ++i) {
                          steps[2 * i + 1] = 2.0F / static_cast<float>(height);
                        }
                        return Tensor::vector(steps);
                      });
}

/// `grid` [n, rows, columns, points * 2] names places in `image` [n, height, width, channels], as x
/// and y from -1 to 1. The result is [n, rows, columns, points * channels].
Array sample_image(Emitter& out, const Array& image, const Array& grid) {
  // Whatever is farther out is as empty, and might overflow the kernel's integers.
  constexpr double kFarOut = 4;
  const Array near = unary(out, "clamp", grid, {-kFarOut, kFarOut});
  const int64_t points = grid.dim(3) / 2;
  return out.call("grid_sample",
                  {out.as(image, Layout::kRowMajor, Element::kBfloat16),
                   out.as(near, Layout::kRowMajor, Element::kFloat32)},
                  {{"align_corners", false}, {"batch_output_channels", points > 1}},
                  {{grid.dim(0), grid.dim(1), grid.dim(2), points * image.dim(3)},
                   Element::kBfloat16,
                   Layout::kRowMajor});
}

/// Where each tap of each output pixel reads, before its offset.
Array tap_places(const Emitter& out, const Attributes& attributes, const Shape& image,
                 const Shape& kernel, const Shape& result) {
  const auto& strides = attributes.get<Ints>("strides");
  const auto& pads = attributes.get<Ints>("pads");
  const auto& dilations = attributes.get<Ints>("dilations");
  const std::string recipe =
      fmt::format("taps {} in {} by {} {} {}", to_string(kernel), to_string(image),
                  to_string(strides), to_string(pads), to_string(dilations));
  const int64_t pixels = result[1] * result[2];
  const int64_t taps = kernel[0] * kernel[1];
  return out.constant({pixels, 2 * taps}, recipe, {}, [=](const Tensor&) {
    const auto place = [&](int axis, int64_t pixel, int64_t tap) {
      const int64_t at = pixel * strides[axis] - pads[axis] + tap * dilations[axis];
      return static_cast<float>(2 * at + 1) / static_cast<float>(image[axis + 1]) - 1;
    };
    std::vector<float> places;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        places.push_back(place(1, pixel % result[2], tap % kernel[1]));
        places.push_back(place(0, pixel / result[2], tap / kernel[1]));
      }
    }
    return Tensor::vector(places);
  });
}

/// Samples every tap into a row of its own pixel, and multiplies the rows as a Linear does.
Array lower_deform_conv(Site& site) {
  Emitter& out = site.out;
  for (const int axis : {1, 2, 3}) site.require_whole(site.value.operand(0), axis);
  const Array image = site.operand(0);
  const Tensor& weight = site.constant(1);
  const Shape shape = site.shape();
  const int64_t taps = weight.dim(1) * weight.dim(2);
  const int64_t channels = image.dim(3);
  const int64_t padded = round_up(channels, kTile);
  const Array steering =
      site.operand(fused::kSteering).reshaped({shape[0], shape[1] * shape[2], -1});

  const Array whole_tiles = pad(out, image, 3, 0, padded - channels);
  const Array samples = out.widely([&] {
    Ints x_then_y(2 * taps);
    for (int64_t i = 0; i < 2 * taps; ++i) x_then_y[i] = i ^ 1;
    const Array offsets = elementwise(
        out, "multiply",
        {pick_columns(out, steering, x_then_y), per_pixel(out, taps, image.dim(1), image.dim(2))});
    const Array places = tap_places(out, site.value.attributes(), image.shape,
                                    {weight.dim(1), weight.dim(2)}, shape);
    return sample_image(
        out, whole_tiles,
        elementwise(out, "add", {offsets, places}).reshaped({shape[0], shape[1], shape[2], -1}));
  });
  Array rows = slice(out, samples.reshaped({-1, taps, padded}), 2, 0, channels)
                   .reshaped({-1, taps * channels});
  if (const auto mask = tap_mask_of(site.value.attributes()); mask != fused::TapMask::kNone) {
    const Array listed = steering.reshaped({-1, 3 * taps});
    const Array factors = mask == fused::TapMask::kSigmoid ? unary(out, "sigmoid", listed) : listed;
    rows = elementwise(out, "multiply",
                       {rows, pick_columns(out, factors, each_repeated(2 * taps, taps, channels))});
  }
  return linear(out, rows, transposed_weight(out, weight), site.operand(2));
}

/// What the queries ask of each map: [maps or 1, queries, ...].
struct Asks {
  Array offsets;
  Array logits;
  Array anchors;
};

/// [maps, queries, heads * head width]: what each query takes from each map.
Array attend_to_maps(Emitter& out, const Array& maps, int64_t heads, const Asks& asks) {
  const int64_t count = maps.dim(0);
  const int64_t queries = asks.logits.dim(1);
  const int64_t points = asks.logits.dim(2) / heads;
  const Array split = split_heads(out, maps.reshaped({count, -1, maps.dim(3)}), heads);
  const int64_t width = split.dim(3);
  const auto by_head = [&](const Array& x) {
    return permute(out, x.reshaped({x.dim(0), queries, heads, -1}), {0, 2, 1, 3});
  };
  const Array samples = out.widely([&] {
    const Array centres =
        unary(out, "subtract", unary(out, "multiply", asks.anchors, {2.0}), {1.0});
    const Array offsets = elementwise(
        out, "multiply", {asks.offsets, per_pixel(out, heads * points, maps.dim(1), maps.dim(2))});
    const Array grid = elementwise(
        out, "add", {repeat(out, centres, 2, offsets.dim(2) / centres.dim(2)), offsets});
    return sample_image(out, split.reshaped({-1, maps.dim(1), maps.dim(2), width}),
                        by_head(grid).reshaped({-1, queries, 1, 2 * points}));
  });
  const Array weights =
      pick_columns(out, softmax(out, by_head(asks.logits)), each_repeated(0, points, width));
  const Array weighted =
      elementwise(out, "multiply", {samples.reshaped({count, heads, queries, -1}), weights});
  const Array adder =
      out.constant({1, points * width, width}, fmt::format("sum {} of {}", points, width), {},
                   [=](const Tensor&) {
                     Tensor ones = Tensor::zeros(DType::kFloat32, {points * width, width});
                     for (int64_t i = 0; i < points * width; ++i) {
                       ones.mutable_data<float>()[i * width + i % width] = 1;
                     }
                     return ones;
                   });
  return join_heads(out, matmul(out, weighted, adder), maps.dim(3) / heads);
}

/// The queries that see each map, in a list of fixed capacity.
class Rebatching {
 public:
  Rebatching(int64_t maps, int64_t capacity) : maps_(maps), capacity_(capacity) {}

  /// Calls `visit(query, view, place in the lists)` for each view that exists.
  void for_each(const Tensor& sources, FunctionRef<void(int64_t, int64_t, int64_t)> visit) const {
    Ints filled(maps_);
    const auto* source = sources.data<int32_t>();
    for (int64_t query = 0; query < sources.dim(0); ++query) {
      for (int64_t view = 0; view < sources.dim(1); ++view, ++source) {
        if (*source < 0 || *source >= maps_) continue;
        if (filled[*source] == capacity_) {
          fail<InferenceError>("over {} queries see map {}, which is the card's view_capacity",
                               capacity_, *source);
        }
        visit(query, view, *source * capacity_ + filled[*source]++);
      }
    }
  }

  /// [maps * capacity]
  Tensor queries(const Tensor& sources) const {
    std::vector<uint32_t> listed(maps_ * capacity_);
    for_each(sources, [&](int64_t query, int64_t, int64_t place) { listed[place] = query; });
    return Tensor::vector(listed);
  }

  /// [maps * capacity, anchors * 2]
  Tensor anchors(const Tensor& sources, const Tensor& given) const {
    const int64_t each = given.dim(2) * 2;
    Tensor listed = Tensor::zeros(DType::kFloat32, {maps_ * capacity_, each});
    for_each(sources, [&](int64_t query, int64_t view, int64_t place) {
      std::copy_n(given.data<float>() + (query * given.dim(1) + view) * each, each,
                  listed.mutable_data<float>() + place * each);
    });
    return listed;
  }

  /// [views, queries]; one past the lists for no view.
  Tensor places(const Tensor& sources) const {
    std::vector<uint32_t> found(sources.count(), maps_ * capacity_);
    for_each(sources, [&](int64_t query, int64_t view, int64_t place) {
      found[view * sources.dim(0) + query] = place;
    });
    return Tensor::vector(found);
  }

  /// [queries]: one over the number of views.
  Tensor shares(const Tensor& sources) const {
    std::vector<float> counts(sources.dim(0));
    for_each(sources, [&](int64_t query, int64_t, int64_t) { ++counts[query]; });
    for (float& count : counts) count = 1 / std::max(count, 1.0F);
    return Tensor::vector(counts);
  }

 private:
  int64_t maps_;
  int64_t capacity_;
};

Array attend_rebatched(Site& site, const Array& maps, int64_t heads) {
  using Given = std::span<const Tensor>;
  Emitter& out = site.out;
  const Value& sources = site.value.operand(fused::kSources);
  const Value& anchors = site.value.operand(fused::kAnchors);
  const Shape anchor_shape = site.shape(anchors);
  const int64_t queries = anchor_shape[0];
  const int64_t count = maps.dim(0);
  const int64_t limit = out.policy().view_capacity;
  const int64_t capacity = round_up(limit > 0 ? std::min(limit, queries) : queries, kTile);
  const Rebatching lists(count, capacity);
  const auto table = [&](std::string_view name, const Shape& shape, std::vector<Value> reads,
                         auto make) {
    return site.table(std::move(shape), fmt::format("{} in {} lists", name, count),
                      {std::move(reads), {}, make});
  };

  const Array listed = table("queries", {count, capacity}, {sources},
                             [=](Given given) { return lists.queries(given[0]); });
  const Asks asks = {
      out.widely([&] { return take_wide_rows(out, site.operand(fused::kOffsets), listed); }),
      take_rows(out, site.operand(fused::kLogits), listed, Layout::kRowMajor),
      table("anchors", {count, capacity, anchor_shape[2] * 2}, {sources, anchors},
            [=](Given given) { return lists.anchors(given[0], given[1]); })};
  const Array taken = attend_to_maps(out, maps, heads, asks).reshaped({count * capacity, -1});
  const Array places = table("places", {anchor_shape[1], queries}, {sources},
                             [=](Given given) { return lists.places(given[0]); });
  const Array shares =
      table("shares", {queries, 1}, {sources}, [=](Given given) { return lists.shares(given[0]); });
  const Array views = take_rows(out, pad(out, taken, 0, 0, kTile), places, Layout::kTiled);
  return elementwise(out, "multiply", {reduce(out, "sum", views, 0), shares});
}

Array lower_deformable_attention(Site& site) {
  Emitter& out = site.out;
  site.require_whole(site.value, 0);
  site.require_whole(site.value.operand(fused::kMaps), 0);
  const Array maps = site.operand(fused::kMaps);
  const int64_t heads = site.value.attributes().get<int64_t>("heads");
  const Shape anchors = site.shape(site.value.operand(fused::kAnchors));
  if (site.shape(site.value.operand(fused::kLogits))[1] / heads % anchors[2] != 0) {
    throw Declined("its points do not share the anchors evenly");
  }
  if (site.value.operand(fused::kSources)) return attend_rebatched(site, maps, heads);
  const int64_t queries = anchors[0];
  const Asks asks = {site.operand(fused::kOffsets).reshaped({1, queries, -1}),
                     site.operand(fused::kLogits).reshaped({1, queries, -1}), out.widely([&] {
                       return permute(
                           out, site.operand(fused::kAnchors).reshaped({queries, anchors[1], -1}),
                           {1, 0, 2});
                     })};
  const Array sum = reduce(out, "sum", attend_to_maps(out, maps, heads, asks), 0);
  return anchors[1] == 1 ? sum : unary(out, "divide", sum, {static_cast<double>(anchors[1])});
}

}  // namespace

void add_deformable_rules(Rules& rules) {
  rules[fused::kDeformConv] = lower_deform_conv;
  rules[fused::kDeformableAttention] = lower_deformable_attention;
}

}  // namespace tapetum::tenstorrent
