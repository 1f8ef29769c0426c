#include "models/sam/modules/two_way_transformer.h"

#include "models/sam/modules/feed_forward.h"

namespace tapetum::sam {
namespace {

class TwoWayLayers {
 public:
  TwoWayLayers(const Config& config, TokensAndImage positions)
      : config_(config), decoder_(config.mask_decoder), positions_(std::move(positions)) {}

  TokensAndImage block(TokensAndImage x, const Weights& weights, bool first) const {
    const auto norm = [&](const Value& sum, std::string_view name) {
      return nn::layer_norm(sum, weights[name], decoder_.epsilon);
    };
    const int64_t narrowing = decoder_.cross_attention_narrowing;
    x.tokens = norm(among_tokens(x.tokens, weights["self_attn"], first), "layer_norm1");
    x.tokens =
        norm(tokens_to_image(x, weights["cross_attn_token_to_image"], narrowing), "layer_norm2");
    x.tokens = norm(op::add(x.tokens, mlp(x.tokens, weights["mlp"])), "layer_norm3");
    x.image =
        norm(image_to_tokens(x, weights["cross_attn_image_to_token"], narrowing), "layer_norm4");
    return x;
  }

  Value tokens_to_image(const TokensAndImage& x, const Weights& weights, int64_t narrowing) const {
    const TokensAndImage at = placed(x);
    return op::add(x.tokens, attention(at.tokens, at.image, x.image, weights, narrowing));
  }

 private:
  Value image_to_tokens(const TokensAndImage& x, const Weights& weights, int64_t narrowing) const {
    const TokensAndImage at = placed(x);
    return op::add(x.image, attention(at.image, at.tokens, x.tokens, weights, narrowing));
  }

  /// In the first block the tokens still equal their positions, and are replaced, not added to.
  Value among_tokens(const Value& tokens, const Weights& weights, bool first) const {
    if (first) return attention(tokens, tokens, tokens, weights, 1);
    const Value at = op::add(tokens, positions_.tokens);
    return op::add(tokens, attention(at, at, tokens, weights, 1));
  }

  TokensAndImage placed(const TokensAndImage& x) const {
    return {op::add(x.tokens, positions_.tokens), op::add(x.image, positions_.image)};
  }

  Value attention(const Value& query, const Value& key, const Value& value, const Weights& weights,
                  int64_t narrowing) const {
    const int64_t inner = config_.width / narrowing;
    const Value q = nn::linear(query, weights["q_proj"], inner);
    const Value k = nn::linear(key, weights["k_proj"], inner);
    const Value v = nn::linear(value, weights["v_proj"], inner);
    const Value mixed = op::attention(q, k, v, {.heads = decoder_.heads, .name = weights.name()});
    const std::string_view output = config_.generation == Generation::kSam ? "out_proj" : "o_proj";
    return nn::linear(mixed, weights[output], config_.width);
  }

  Value mlp(const Value& tokens, const Weights& weights) const {
    if (config_.generation == Generation::kSam) {
      return mlp_block(tokens, weights, decoder_.mlp_width, decoder_.activation);
    }
    // transformers makes it as deep as the transformer itself.
    return feed_forward(tokens, weights, decoder_.mlp_width, config_.width, decoder_.layers,
                        decoder_.activation);
  }

  const Config& config_;
  const MaskDecoderConfig& decoder_;
  TokensAndImage positions_;
};

}  // namespace

TokensAndImage two_way_transformer(const TokensAndImage& input, const Value& image_positions,
                                   const Weights& weights, const Config& config) {
  const TwoWayLayers layers(config, {input.tokens, image_positions});
  TokensAndImage x = input;
  for (int64_t i = 0; i < config.mask_decoder.layers; ++i) {
    x = layers.block(x, weights["layers"][i], i == 0);
  }
  const Value tokens = layers.tokens_to_image(x, weights["final_attn_token_to_image"],
                                              config.mask_decoder.final_attention_narrowing);
  return {nn::layer_norm(tokens, weights["layer_norm_final_attn"], nn::kDefaultEpsilon), x.image};
}

}  // namespace tapetum::sam
