#pragma once

#include "models/sam3/config.h"

/// What SAM3's transformers have in common. Tokens are [1, count, width].
namespace tapetum::sam3 {

/// Meta's epsilon everywhere; transformers' configuration gives the ViT another by mistake.
Value norm(const Value& x, const Weights& weights);

/// With its four projections.
Value attend(const Value& query, const Value& key, const Value& value, const Weights& weights,
             op::AttentionOptions options, std::string_view output = "o_proj");

/// fc1 and fc2.
Value feed_forward(const Value& x, const Weights& weights, const Stack& stack);

/// layer1, layer2 and so on, of these widths, with ReLU between them.
Value perceptron(Value x, const Weights& weights, const std::vector<int64_t>& widths);

/// Where each of `count` waves is at `u`, in radians; their sines are sin, cos, sin, cos and so on.
double wave_angle(double u, int64_t index, int64_t count);

/// The waves of each cell's row and then of its column: [1, cells, width].
Value cell_positions(const Config& config);

}  // namespace tapetum::sam3
