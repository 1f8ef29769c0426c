#include <limits>

#include "backends/tenstorrent/plan/arithmetic.h"
#include "backends/tenstorrent/plan/movement.h"
#include "backends/tenstorrent/rules/rules.h"
#include "backends/tenstorrent/rules/windows.h"
#include "graph/operators/fused.h"
#include "graph/operators/resampling.h"

namespace tapetum::tenstorrent {
namespace {

Array whole_image(Site& site) {
  for (const int axis : {1, 2, 3}) site.require_whole(site.value.operand(0), axis);
  return site.operand(0);
}

/// TT-NN's sliding windows take and give their images as [1, 1, pixels, channels].
Shape as_pixel_list(const Shape& image) { return {1, 1, as_rows(image)[0], image[3]}; }

Argument pixel_list(Emitter& out, const Array& image, Element element) {
  const Array list = image.reshaped(as_pixel_list(image.shape));
  return out.as(list, out.tiled_shape(list) ? Layout::kTiled : Layout::kRowMajor, element);
}

/// Top, bottom, left and right.
Shape edges_of(const Value& value) {
  const Ints& pads = value.attributes().get<Ints>("pads");
  return {pads[0], pads[2], pads[1], pads[3]};
}

Tensor inputs_before_taps(const Tensor& weight) {
  const int64_t taps = weight.dim(1) * weight.dim(2);
  const int64_t inputs = weight.dim(3);
  Tensor result(DType::kFloat32, {weight.dim(0), inputs, taps});
  const auto* from = weight.data<float>();
  auto* to = result.mutable_data<float>();
  for (int64_t filter = 0; filter < weight.dim(0); ++filter, to += taps * inputs) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t input = 0; input < inputs; ++input) to[input * taps + tap] = *from++;
    }
  }
  return result;
}

Array lower_convolution(Site& site) {
  Emitter& out = site.out;
  const Array x = whole_image(site);
  const Tensor& weight = site.constant(1);
  const Attributes& attributes = site.value.attributes();
  const Array filters = out.constant({weight.dim(0), weight.dim(3), weight.dim(1), weight.dim(2)},
                                     "inputs before taps", weight, inputs_before_taps);
  const Element element = out.policy().activations;
  Keywords keywords = {{"input_tensor", pixel_list(out, x, element)},
                       {"weight_tensor", out.on_host(filters, element)},
                       {"device", Argument::of_card("device")},
                       {"in_channels", x.dim(3)},
                       {"out_channels", weight.dim(0)},
                       {"batch_size", x.dim(0)},
                       {"input_height", x.dim(1)},
                       {"input_width", x.dim(2)},
                       {"kernel_size", Shape{weight.dim(1), weight.dim(2)}},
                       {"stride", attributes.get<Ints>("strides")},
                       {"padding", edges_of(site.value)},
                       {"dilation", attributes.get<Ints>("dilations")},
                       {"groups", 1},
                       {"dtype", out.element()},
                       {"compute_config", out.engine()}};
  if (const Tensor& bias = site.constant(2)) {
    keywords.emplace_back("bias_tensor",
                          out.on_host(out.constant(bias).reshaped({1, 1, 1, -1}), element));
  }
  return out.call("conv2d", {}, std::move(keywords),
                  {as_pixel_list(site.shape()), out.element(), Layout::kTiled});
}

/// Keeps every bit, which matters where a peak is then found by comparing with the pooled image.
Array pool_by_slices(Site& site, Array x) {
  const Attributes& attributes = site.value.attributes();
  const Ints& pads = attributes.get<Ints>("pads");
  const Shape shape = site.shape();
  for (const int axis : {1, 2}) {
    const Array padded = pad(site.out, x, axis, pads[axis - 1], pads[axis + 1],
                             std::numeric_limits<float>::lowest());
    for (int64_t tap = 0; tap < attributes.get<Ints>("kernel_shape")[axis - 1]; ++tap) {
      const Array shifted = slice(site.out, padded, axis, tap, shape[axis],
                                  attributes.get<Ints>("strides")[axis - 1]);
      x = tap == 0 ? shifted : elementwise(site.out, "maximum", {x, shifted});
    }
  }
  return x;
}

Array lower_max_pool(Site& site) {
  Emitter& out = site.out;
  const Array x = whole_image(site);
  if (out.element() == Element::kFloat32) return pool_by_slices(site, x);
  const Attributes& attributes = site.value.attributes();
  return out.call("max_pool2d", {pixel_list(out, x, Element::kBfloat16)},
                  {{"batch_size", x.dim(0)},
                   {"input_h", x.dim(1)},
                   {"input_w", x.dim(2)},
                   {"channels", x.dim(3)},
                   {"kernel_size", attributes.get<Ints>("kernel_shape")},
                   {"stride", attributes.get<Ints>("strides")},
                   {"padding", edges_of(site.value)},
                   {"dilation", Shape{1, 1}}},
                  {as_pixel_list(site.shape()), Element::kBfloat16, Layout::kRowMajor});
}

/// Whether it only repeats each element the same number of times.
bool only_repeats(const operators::Filter& filter, int64_t input) {
  const int64_t times = std::ssize(filter) / input;
  for (int64_t i = 0; i < std::ssize(filter); ++i) {
    if (times * input != std::ssize(filter) || filter[i].size() != 1 ||
        filter[i][0].index != i / times) {
      return false;
    }
  }
  return true;
}

/// Any filter along one axis is a product with a matrix of its taps.
Array filter_axis(Emitter& out, const Array& x, int axis, const operators::Filter& filter) {
  Tensor taps = Tensor::zeros(DType::kFloat32, {1, std::ssize(filter), x.dim(axis)});
  for (size_t i = 0; i < filter.size(); ++i) {
    for (const auto& [index, weight] : filter[i]) {
      taps.mutable_data<float>()[i * x.dim(axis) + index] += static_cast<float>(weight);
    }
  }
  Ints order(x.rank());
  for (int i = 0; i < x.rank(); ++i) order[i] = i;
  std::swap(order[axis], order.back());
  const Array lines = permute(out, x, order);
  Shape shape = lines.shape;
  shape.back() = std::ssize(filter);
  const Array mixed = matmul(out, lines.reshaped({1, -1, x.dim(axis)}), out.constant(taps), true);
  return permute(out, mixed.reshaped(shape), order);
}

Array lower_resize(Site& site) {
  const operators::Sampling sampling(site.value.attributes());
  if (sampling.coordinates == operators::Sampling::Coordinates::kCropAndResize) {
    throw Declined("TT-NN does not crop as it resizes");
  }
  Array x = site.operand(0);
  std::vector<TensorInfo> infos = {{DType::kFloat32, to_dims(x.shape)}};
  for (const int input : {1, 2, 3}) {
    infos.push_back(site.constant(input) ? site.value.operand(input).info() : TensorInfo());
  }
  Shape times(x.rank(), 1);
  for (const auto& stretch : operators::stretches_of({infos, site.value.attributes(), 1})) {
    const operators::Filter filter = operators::filter_of(stretch, sampling);
    const bool repeats = only_repeats(filter, stretch.input);
    if (repeats && stretch.output == stretch.input) continue;
    site.require_whole(site.value.operand(0), stretch.axis);
    if (repeats && x.rank() == 4 && (stretch.axis == 1 || stretch.axis == 2)) {
      times[stretch.axis] = stretch.output / stretch.input;
    } else {
      x = filter_axis(site.out, x, static_cast<int>(stretch.axis), filter);
    }
  }
  if (element_count(times) == 1) return x;
  const Element element = site.out.element();
  return site.out.call("upsample",
                       {site.out.as(x, Layout::kRowMajor, element), Shape{times[1], times[2]}}, {},
                       {site.shape(), element, Layout::kRowMajor});
}

}  // namespace

void add_image_rules(Rules& rules) {
  rules[fused::kConv] = lower_convolution;
  rules[fused::kMaxPool] = lower_max_pool;
  rules["Resize"] = lower_resize;
  rules[fused::kWindowPartition] = [](Site& site) {
    const Array image = whole_image(site);
    return cut_windows(site.out, image, site.value.attributes().get<Ints>("window"),
                       site.operand(1));
  };
  rules[fused::kWindowMerge] = [](Site& site) {
    const Array windows = whole_image(site);
    return join_windows(site.out, windows, {windows.dim(1), windows.dim(2)}, site.shape());
  };
}

}  // namespace tapetum::tenstorrent
