#pragma once

#include <string_view>

/// Our own operators. Images are channels-last: [batch, height, width, channels].
namespace tapetum::fused {

/// (x [..., in], weight [out, in], bias [out]?) -> [..., out]
inline constexpr std::string_view kLinear = "tapetum.Linear";

/// (image, weight [out, kernel height, kernel width, in], bias [out]?) -> image.
/// Attributes as ONNX's Conv, all required: strides, pads, dilations.
inline constexpr std::string_view kConv = "tapetum.Conv";

/// (image) -> image. Attributes as ONNX's MaxPool, all required: kernel_shape, strides, pads.
inline constexpr std::string_view kMaxPool = "tapetum.MaxPool";

/// (image, scale [channels], bias [channels]) -> image.
/// Attributes as ONNX's GroupNormalization, both required: num_groups, epsilon.
inline constexpr std::string_view kGroupNorm = "tapetum.GroupNorm";

/// (x [batch, tokens..., heads * head width], cosines, sines) -> x * cosines + swapped * sines,
/// where `swapped` is x with channels 2j and 2j + 1 exchanged. Both tables are [tokens, head width]
/// and serve every head. To turn a pair by an angle, negate the first of its two sines.
inline constexpr std::string_view kRotary = "tapetum.Rotary";

/// (image, padding [channels]?) -> [batch * windows, window height, window width, channels], with
/// windows in row-major order. Tokens past the right and bottom edges hold `padding`, or zeros.
/// Attribute: window [height, width].
inline constexpr std::string_view kWindowPartition = "tapetum.WindowPartition";

/// (windows) -> image, the reverse. Attribute: size [height, width].
inline constexpr std::string_view kWindowMerge = "tapetum.WindowMerge";

/// softmax(scale * query . key + mask + relative positions) . value, for each of `heads` heads.
/// Query, key and value are [batch, tokens..., heads * head width], and a batch of one broadcasts;
/// the value's head width may differ. The result has the query's tokens. A query whose keys are
/// all masked with -inf gives zeros. op::AttentionOptions explains the mask and the tables, which
/// need query and key to be images.
///
/// With the attributes query_window and key_window, each [height, width], the three are images
/// with equally many windows, and each window attends to itself as if cut by WindowPartition: keys
/// and values past the edge hold their padding, or zeros. The tables then span one window, and
/// there is no mask. Other attributes: heads, scale.
inline constexpr std::string_view kAttention = "tapetum.Attention";

enum AttentionInput {
  kQuery,
  kKey,
  kValue,
  kMask,
  kRowTable,
  kColumnTable,
  kKeyPadding,
  kValuePadding,
  kAttentionInputs,
};

}  // namespace tapetum::fused
