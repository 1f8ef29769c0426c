#include "models/common/layers.h"

namespace tapetum::nn {
namespace {

Value bias_of(const Weights& scope, int64_t outputs, Bias bias = Bias::kWith) {
  return bias == Bias::kWith ? scope["bias"].constant({outputs}) : Value();
}

}  // namespace

Activation read_activation(const ModelConfig& config, std::string_view key,
                           std::string_view fallback) {
  const std::string name = config.text(key, fallback);
  config.require(name == "gelu" || name == "relu", key, "be gelu or relu");
  return name == "gelu" ? op::gelu : op::relu;
}

int64_t channels(const Value& x) { return x.dim(-1).number(); }

Value channels_first(const Value& picture) { return op::transpose(picture, {0, 3, 1, 2}); }

Value channels_last(const Value& picture) { return op::transpose(picture, {0, 2, 3, 1}); }

Value embedding(const Weights& scope, int64_t rows, int64_t width) {
  return scope["weight"].constant({rows, width});
}

Value linear(const Value& x, const Weights& scope, int64_t outputs, Bias bias) {
  const Value weight = scope["weight"].constant({outputs, channels(x)});
  return op::linear(x, weight, bias_of(scope, outputs, bias), scope.name());
}

Value layer_norm(const Value& x, const Weights& scope, float epsilon) {
  const Value scale = scope["weight"].constant({channels(x)});
  return op::layer_norm(x, scale, bias_of(scope, channels(x)), epsilon, scope.name());
}

Value conv2d(const Value& picture, const Weights& scope, int64_t outputs, Kernel kernel,
             Bias bias) {
  const Value weight =
      scope["weight"].constant({outputs, channels(picture), kernel.size, kernel.size});
  return channels_last(op::conv2d(channels_first(picture), weight, bias_of(scope, outputs, bias),
                                  kernel.stride, kernel.padding, scope.name()));
}

Value conv_transpose2d(const Value& picture, const Weights& scope, int64_t outputs,
                       int64_t stride) {
  const Value weight = scope["weight"].constant({channels(picture), outputs, stride, stride});
  return channels_last(op::conv_transpose2d(channels_first(picture), weight,
                                            bias_of(scope, outputs), stride, scope.name()));
}

Value max_pool2d(const Value& picture, int64_t stride) {
  return channels_last(op::max_pool2d(channels_first(picture), {stride, stride}, {stride, stride}));
}

}  // namespace tapetum::nn
