#pragma once

#include <string_view>

#include "graph/builder.h"
#include "models/common/config.h"
#include "models/common/weights.h"

/// PyTorch's layers, each with the `weight` and `bias` under its scope, whose name its node takes.
/// Pictures go in and come out as [batch, height, width, channels].
namespace tapetum::nn {

/// What a norm of PyTorch's uses unless told otherwise.
inline constexpr float kDefaultEpsilon = 1e-5F;

enum class Bias { kWith, kWithout };

using Activation = Value (*)(const Value&);

/// The activation that a key such as `hidden_act` names.
Activation read_activation(const ModelConfig& config, std::string_view key,
                           std::string_view fallback);

/// The size of the last axis.
int64_t channels(const Value& x);
Value channels_first(const Value& picture);
Value channels_last(const Value& picture);

/// The whole table, [rows, width].
Value embedding(const Weights& scope, int64_t rows, int64_t width);
Value linear(const Value& x, const Weights& scope, int64_t outputs, Bias bias = Bias::kWith);
Value layer_norm(const Value& x, const Weights& scope, float epsilon);

struct Kernel {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t padding = 0;
};

Value conv2d(const Value& picture, const Weights& scope, int64_t outputs, Kernel kernel = {},
             Bias bias = Bias::kWith);
/// With a kernel as large as its stride, so the picture grows by that factor.
Value conv_transpose2d(const Value& picture, const Weights& scope, int64_t outputs, int64_t stride);
/// Likewise, so the picture shrinks by that factor.
Value max_pool2d(const Value& picture, int64_t stride);

}  // namespace tapetum::nn
