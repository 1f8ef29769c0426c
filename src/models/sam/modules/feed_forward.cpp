#include "models/sam/modules/feed_forward.h"

namespace tapetum::sam {

Value mlp_block(const Value& x, const Weights& weights, int64_t hidden, nn::Activation activation) {
  const Value inner = activation(nn::linear(x, weights["lin1"], hidden));
  return nn::linear(inner, weights["lin2"], nn::channels(x));
}

Value feed_forward(const Value& x, const Weights& weights, int64_t hidden, int64_t outputs,
                   int64_t layers, nn::Activation activation) {
  Value inner = activation(nn::linear(x, weights["proj_in"], hidden));
  for (int64_t i = 0; i < layers - 2; ++i) {
    inner = activation(nn::linear(inner, weights["layers"][i], hidden));
  }
  return nn::linear(inner, weights["proj_out"], outputs);
}

}  // namespace tapetum::sam
