#include <limits>

#include "models/sam3/modules/layers.h"
#include "models/sam3/modules/modules.h"

namespace tapetum::sam3 {
namespace {

/// As much of `table` along `axis` as there are ids.
Value first_tokens(const Value& table, int64_t axis, const Value& ids) {
  return make_node("Slice", {table, op::ints({0}), op::shape_of(ids, 1, 2), op::ints({axis})});
}

Value causal_mask(const Value& ids, int64_t context) {
  std::vector<float> mask(context * context);
  for (int64_t i = 0; i < context * context; ++i) {
    if (i % context > i / context) mask[i] = -std::numeric_limits<float>::infinity();
  }
  const Value whole = Value::constant(Tensor::from({context, context}, mask));
  return first_tokens(first_tokens(whole, 0, ids), 1, ids);
}

}  // namespace

Value text_encoder(const Value& ids, const Weights& model, const Config& config) {
  const auto& [stack, vocabulary, context] = config.text;
  const Weights weights = model["text_encoder.text_model"];
  const Weights tables = weights["embeddings"];
  Value x = op::add(
      op::gather(nn::embedding(tables["token_embedding"], vocabulary, stack.width), ids, 0),
      first_tokens(nn::embedding(tables["position_embedding"], context, stack.width), 0, ids));
  const Value mask = causal_mask(ids, context);
  for (int64_t i = 0; i < stack.layers; ++i) {
    const Weights layer = weights["encoder.layers"][i];
    const Value n = norm(x, layer["layer_norm1"]);
    x = op::add(
        x, attend(n, n, n, layer["self_attn"], {.heads = stack.heads, .mask = mask}, "out_proj"));
    x = op::add(x, feed_forward(norm(x, layer["layer_norm2"]), layer["mlp"], stack));
  }
  return nn::linear(norm(x, weights["final_layer_norm"]), model["text_projection"], config.width);
}

}  // namespace tapetum::sam3
