#include "graph/operators/deformable.h"
#include "graph/operators/fused.h"
#include "models/bevformer/network/modules.h"

namespace tapetum::bevformer {
namespace {

constexpr int kFirstDeformableStage = 2;

struct Filter {
  Value weight;
  Value bias;
};

/// A convolution's weights together with the frozen batch norm that follows it.
Filter normalised_filter(const Weights& conv, const Weights& norm, const Shape& shape) {
  const auto statistic = [&](std::string_view name) { return norm[name].constant({shape[0]}); };
  const Value variance = op::add(statistic("running_var"), op::scalar(nn::kDefaultEpsilon));
  const Value scale = op::div(statistic("weight"), make_node("Sqrt", {variance}));
  return {op::mul(conv["weight"].constant(shape), op::reshape(scale, {-1, 1, 1, 1})),
          op::sub(statistic("bias"), op::mul(statistic("running_mean"), scale))};
}

Value conv_and_norm(const Value& x, const Weights& conv, const Weights& norm, int64_t outputs,
                    int64_t size = 1, int64_t stride = 1) {
  const auto [weight, bias] = normalised_filter(conv, norm, {outputs, nn::channels(x), size, size});
  return nn::channels_last(
      op::conv2d(nn::channels_first(x), weight, bias, stride, size / 2, conv.name()));
}

Attributes square_sliding(int64_t stride, int64_t padding) {
  return {{"strides", Ints(2, stride)}, {"pads", Ints(4, padding)}};
}

Value deformable_conv_and_norm(const Value& x, const Weights& conv, const Weights& norm,
                               int64_t stride) {
  const int64_t width = nn::channels(x);
  const auto [weight, bias] = normalised_filter(conv, norm, {width, width, 3, 3});
  const Value steering = nn::conv2d(x, conv["conv_offset"], 27, {3, stride, 1});
  return make_node(fused::kDeformConv, {x, nn::channels_last(weight), bias, steering},
                   square_sliding(stride, 1).with("dilations", Ints{1, 1}).with("mask", "sigmoid"),
                   conv.name());
}

Value pool(const Value& x, int64_t size, int64_t stride) {
  return make_node(fused::kMaxPool, {x},
                   square_sliding(stride, size / 2).with("kernel_shape", Ints(2, size)));
}

/// Computes only every `stride`th row and column of the block's result.
Value bottleneck(const Value& x, const Weights& block, int64_t width, bool projects, bool deforms,
                 int64_t stride) {
  Value y = op::relu(conv_and_norm(x, block["conv1"], block["bn1"], width));
  y = op::relu(deforms ? deformable_conv_and_norm(y, block["conv2"], block["bn2"], stride)
                       : conv_and_norm(y, block["conv2"], block["bn2"], width, 3, stride));
  y = conv_and_norm(y, block["conv3"], block["bn3"], 4 * width);
  Value shortcut = stride == 1 ? x : pool(x, 1, stride);
  if (projects) {
    shortcut = conv_and_norm(shortcut, block["downsample"][0], block["downsample"][1], 4 * width);
  }
  return op::relu(op::add(shortcut, y));
}

}  // namespace

Graph image_graph(const Weights& weights, const Config& config) {
  const Size size = config.input_size();
  const Value pixels = Value::input("pixels", DType::kFloat32, {1, size.height, size.width, 3});
  const Weights resnet = weights["img_backbone"];
  Value x = conv_and_norm(pixels, resnet["conv1"], resnet["bn1"], config.stem_width, 7, 2);
  x = pool(op::relu(x), 3, 2);
  const int64_t stages = std::ssize(config.depths);
  for (int64_t stage = 0; stage < stages; ++stage) {
    const Weights blocks = resnet[fmt::format("layer{}", stage + 1)];
    for (int64_t block = 0; block < config.depths[stage]; ++block) {
      // The checkpoint strides the 1×1 convolutions that begin the next stage. They read a quarter
      // of this block's pixels, so striding here instead gives the same numbers for less work.
      const bool shrinks = block + 1 == config.depths[stage] && stage + 1 < stages;
      x = bottleneck(x, blocks[block], config.stem_width << stage, block == 0,
                     stage >= kFirstDeformableStage, shrinks ? 2 : 1);
    }
  }
  const Weights neck = weights["img_neck"];
  x = nn::conv2d(x, neck["lateral_convs"][0]["conv"], config.width);
  x = nn::conv2d(x, neck["fpn_convs"][0]["conv"], config.width, {3, 1, 1});
  return {{pixels}, {{"features", x}}};
}

}  // namespace tapetum::bevformer
