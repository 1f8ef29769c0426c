#pragma once

#include "models/sam/config.h"

namespace tapetum::sam {

/// Both are [prompts, length, width], where a batch of one broadcasts.
struct TokensAndImage {
  Value tokens;
  Value image;
};

/// Lets the tokens attend to the image and the image to the tokens. The tokens as they come in
/// serve as their own positions.
TokensAndImage two_way_transformer(const TokensAndImage& input, const Value& image_positions,
                                   const Weights& weights, const Config& config);

}  // namespace tapetum::sam
