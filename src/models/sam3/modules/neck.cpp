#include "compiler/patterns.h"
#include "models/sam/graphs.h"
#include "models/sam3/modules/modules.h"
#include "runtime/session.h"

namespace tapetum::sam3 {
namespace {

struct Filter {
  Value weight;
  Value bias;
};

/// The filter that does `first` and then the 1x1 convolution in `next`. `order` brings the weight's
/// axis of outputs to the end.
Filter followed_by(const Filter& first, const Ints& order, const Weights& next, int64_t outputs) {
  const int64_t middle = nn::channels(first.bias);
  const Value matrix =
      op::reshape(next["weight"].constant({outputs, middle, 1, 1}), {outputs, middle});
  // The compiler would fold this with its plain references, which take seconds.
  const Value input = Value::input("weight", DType::kFloat32, first.weight.shape());
  const Value product =
      op::transpose(op::linear(op::transpose(input, order), matrix), inverse_permutation(order));
  const Session multiply({{input}, {{"product", product}}},
                         {.device = "cpu", .precision = Precision::kFp32, .threads = 1});
  const Tensor weight = multiply.run({&first.weight.tensor(), 1}).front();
  first.weight.tensor().release_pages();
  return {Value::constant(weight),
          op::linear(first.bias, matrix, next["bias"].constant({outputs}))};
}

/// Doubles the picture and halves its channels, and then projects them to `outputs`.
Value doubled(const Value& x, const Weights& doubling, const Weights& projection, int64_t outputs) {
  const int64_t inputs = nn::channels(x);
  const Filter filter = followed_by({doubling["weight"].constant({inputs, inputs / 2, 2, 2}),
                                     doubling["bias"].constant({inputs / 2})},
                                    {0, 2, 3, 1}, projection, outputs);
  return nn::channels_last(
      op::conv_transpose2d(nn::channels_first(x), filter.weight, filter.bias, 2, doubling.name()));
}

/// A level before its 3x3 convolution.
Value scaled(const Value& trunk, const Weights& neck, int level, int64_t width) {
  const Weights weights = neck["fpn_layers"][level];
  const Weights scales = weights["scale_layers"];
  if (level == 2) return nn::conv2d(trunk, weights["proj1"], width);
  if (level == 1) return doubled(trunk, scales[0], weights["proj1"], width);
  const Value once = op::gelu(nn::conv_transpose2d(trunk, scales[0], nn::channels(trunk) / 2, 2));
  return doubled(once, scales[2], weights["proj1"], width);
}

/// A level that `projection` narrows, without ever being whole.
Value narrowed_level(const Value& trunk, const Weights& neck, int level, int64_t width,
                     const Weights& projection, int64_t outputs) {
  const Weights smoothing = neck["fpn_layers"][level]["proj2"];
  const Filter filter = followed_by(
      {smoothing["weight"].constant({width, width, 3, 3}), smoothing["bias"].constant({width})},
      {1, 2, 3, 0}, projection, outputs);
  return nn::channels_last(op::conv2d(nn::channels_first(scaled(trunk, neck, level, width)),
                                      filter.weight, filter.bias, 1, 1, smoothing.name()));
}

}  // namespace

Value neck_level(const Value& trunk, const Weights& neck, int level, const Config& config) {
  return nn::conv2d(scaled(trunk, neck, level, config.width), neck["fpn_layers"][level]["proj2"],
                    config.width, {.size = 3, .padding = 1});
}

sam::ImageFeatures tracker_features(const Value& trunk, const Weights& neck, const Weights& tracker,
                                    const Config& config) {
  const Weights decoder = tracker["mask_decoder"];
  const int64_t width = config.width;
  return {.embedding = sam::without_memory(neck_level(trunk, neck, 2, config), tracker),
          .fine = narrowed_level(trunk, neck, 1, width, decoder["conv_s1"], width / 4),
          .finest = narrowed_level(trunk, neck, 0, width, decoder["conv_s0"], width / 8)};
}

}  // namespace tapetum::sam3
