#include <optional>

#include "compiler/patterns.h"
#include "compiler/rules/rules.h"
#include "graph/builder.h"
#include "graph/operators/deformable.h"
#include "graph/operators/fused.h"

namespace tapetum::rules {
namespace {

Value to_channels_last(const Value& x) { return op::transpose(x, {0, 2, 3, 1}); }
Value to_channels_first(const Value& x) { return op::transpose(x, {0, 3, 1, 2}); }

/// How a window slides, where that is given outright and in two dimensions.
struct Sliding {
  Ints strides;
  Ints pads;
  Ints dilations;

  bool is_dense() const { return pads == Ints(4, 0) && dilations == Ints(2, 1); }
};

std::optional<Sliding> sliding_of(const Value& value) {
  const Attributes& given = value.attributes();
  if (value.rank() != 4 || value.dtype() != DType::kFloat32 ||
      given.get<int64_t>("group", 1) != 1 ||
      given.get<std::string>("auto_pad", "NOTSET") != "NOTSET") {
    return std::nullopt;
  }
  return Sliding{given.get<Ints>("strides", Ints(2, 1)), given.get<Ints>("pads", Ints(4, 0)),
                 given.get<Ints>("dilations", Ints(2, 1))};
}

Value convolve(const Value& conv, const Sliding& sliding) {
  const Tensor& weight = conv.operand(1).tensor();
  const Value x = to_channels_last(conv.operand(0));
  if (weight.dim(2) * weight.dim(3) == 1 && sliding.is_dense() && sliding.strides == Ints(2, 1)) {
    const Value matrix = Value::constant(weight.reshaped({weight.dim(0), weight.dim(1)}));
    return to_channels_first(op::linear(x, matrix, conv.operand(2), node_name(conv)));
  }
  return to_channels_first(make_node(
      fused::kConv, {x, to_channels_last(conv.operand(1)), conv.operand(2)},
      {{"strides", sliding.strides}, {"pads", sliding.pads}, {"dilations", sliding.dilations}},
      node_name(conv)));
}

/// The value whose first channels are the offsets and whose last are the mask's logits, if any.
Value common_source(const Value& offsets, const Value& mask) {
  const Value& logits = mask.operand(0);
  if (!offsets.is("Slice") || !mask.is("Sigmoid") || !logits.is("Slice")) return {};
  const Value& whole = offsets.operand(0);
  const auto start = slice_origin(logits);
  Dims shape = offsets.shape();
  shape[1] = shape[1] + logits.dim(1);
  const bool adjoin = start && slice_origin(offsets) == Ints(4, 0) && offsets.dim(1) == (*start)[1];
  return adjoin && logits.operand(0) == whole && whole.shape() == shape ? whole : Value();
}

Value convolve_deformed(const Value& conv, const Sliding& sliding) {
  if (conv.attributes().get<int64_t>("offset_group", 1) != 1) return {};
  const Value& mask = conv.operand(4);
  const Value whole = mask ? common_source(conv.operand(2), mask) : Value();
  Value steering = to_channels_last(whole ? whole : conv.operand(2));
  if (mask && !whole) steering = op::concat({steering, to_channels_last(mask)}, 3);
  return to_channels_first(make_node(fused::kDeformConv,
                                     {to_channels_last(conv.operand(0)),
                                      to_channels_last(conv.operand(1)), conv.operand(3), steering},
                                     {{"strides", sliding.strides},
                                      {"pads", sliding.pads},
                                      {"dilations", sliding.dilations},
                                      {"mask", whole  ? "sigmoid"
                                               : mask ? "plain"
                                                      : "none"}},
                                     node_name(conv)));
}

/// A convolution along one axis that looks at one position is a Linear.
Value convolve_pointwise(const Value& conv) {
  const Attributes& given = conv.attributes();
  const Tensor& weight = conv.operand(1).tensor();
  if (!weight || weight.dim(2) != 1 || conv.dtype() != DType::kFloat32 ||
      given.get<int64_t>("group", 1) != 1 || given.get<Ints>("strides", {1}) != Ints{1} ||
      given.get<Ints>("pads", {0, 0}) != Ints{0, 0}) {
    return {};
  }
  const Value matrix = Value::constant(weight.reshaped({weight.dim(0), weight.dim(1)}));
  const Value rows = op::transpose(conv.operand(0), {0, 2, 1});
  return op::transpose(op::linear(rows, matrix, conv.operand(2), node_name(conv)), {0, 2, 1});
}

/// Where patches do not overlap, each pixel makes its own: a Linear, and then a shuffle.
Value convolve_transposed(const Value& conv, const Sliding& sliding, const Sizes& sizes) {
  const Tensor& weight = conv.operand(1).tensor();
  const Value& input = conv.operand(0);
  const int64_t channels = weight.dim(1);
  const Ints kernel = {weight.dim(2), weight.dim(3)};
  const Dims shape = {input.dim(0), input.dim(2) * kernel[0], input.dim(3) * kernel[1], channels};
  if (!sliding.is_dense() || sliding.strides != kernel || conv.dim(2) != shape[1] ||
      conv.dim(3) != shape[2] || conv.attributes().has("output_shape") || weight.count() == 0) {
    return {};
  }
  const Value matrix =
      op::reshape(op::transpose(conv.operand(1), {2, 3, 1, 0}), {-1, weight.dim(0)});
  const Value bias = conv.operand(2) ? op::tile(conv.operand(2), {kernel[0] * kernel[1]}) : Value();
  const Value patches =
      op::reshape(op::linear(to_channels_last(input), matrix, bias, node_name(conv)),
                  {0, 0, 0, kernel[0], kernel[1], channels});
  const Value image = sizes.reshape(op::transpose(patches, {0, 1, 3, 2, 4, 5}), shape);
  return image ? to_channels_first(image) : image;
}

Value pool(const Value& value, const Sliding& sliding) {
  if (value.node().outputs.size() != 1 || value.attributes().get<int64_t>("ceil_mode", 0) != 0 ||
      sliding.dilations != Ints(2, 1)) {
    return {};
  }
  return to_channels_first(
      make_node(fused::kMaxPool, {to_channels_last(value.operand(0))},
                {{"kernel_shape", value.attributes().get<Ints>("kernel_shape")},
                 {"strides", sliding.strides},
                 {"pads", sliding.pads}},
                node_name(value)));
}

}  // namespace

Value use_channels_last(const Value& value, const Surroundings& around) {
  if (!value.is("Conv") && !value.is("ConvTranspose") && !value.is("MaxPool") &&
      !value.is("DeformConv")) {
    return {};
  }
  if (value.is("Conv") && value.rank() == 3) return convolve_pointwise(value);
  const auto sliding = sliding_of(value);
  if (!sliding) return {};
  if (value.is("MaxPool")) return pool(value, *sliding);
  if (!value.operand(1).tensor()) return {};
  if (value.is("DeformConv")) return convolve_deformed(value, *sliding);
  return value.is("Conv") ? convolve(value, *sliding)
                          : convolve_transposed(value, *sliding, around.sizes);
}

}  // namespace tapetum::rules
