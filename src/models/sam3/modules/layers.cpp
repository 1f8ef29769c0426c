#include "models/sam3/modules/layers.h"

#include <cmath>
#include <numbers>

namespace tapetum::sam3 {

Value norm(const Value& x, const Weights& weights) {
  return nn::layer_norm(x, weights, nn::kDefaultEpsilon);
}

Value attend(const Value& query, const Value& key, const Value& value, const Weights& weights,
             op::AttentionOptions options, std::string_view output) {
  const int64_t width = nn::channels(query);
  const Value q = nn::linear(query, weights["q_proj"], width);
  const Value k = nn::linear(key, weights["k_proj"], width);
  const Value v = nn::linear(value, weights["v_proj"], width);
  options.name = weights.name();
  return nn::linear(op::attention(q, k, v, options), weights[output], width);
}

Value feed_forward(const Value& x, const Weights& weights, const Stack& stack) {
  const Value inner = stack.activation(nn::linear(x, weights["fc1"], stack.mlp_width));
  return nn::linear(inner, weights["fc2"], stack.width);
}

Value perceptron(Value x, const Weights& weights, const std::vector<int64_t>& widths) {
  for (size_t i = 0; i < widths.size(); ++i) {
    x = nn::linear(i == 0 ? x : op::relu(x), weights[fmt::format("layer{}", i + 1)], widths[i]);
  }
  return x;
}

double wave_angle(double u, int64_t index, int64_t count) {
  constexpr double kTemperature = 10000;
  const double period = std::pow(kTemperature, static_cast<double>(index - index % 2) / count);
  return std::numbers::pi * (2 * u / period + (index % 2 == 0 ? 0 : 0.5));
}

Value cell_positions(const Config& config) {
  const int64_t side = config.grid_size;
  const int64_t half = config.width / 2;
  std::vector<float> waves;
  for (int64_t place = 0; place < side; ++place) {
    for (int64_t i = 0; i < half; ++i) {
      waves.push_back(
          static_cast<float>(std::sin(wave_angle((place + 1) / (side + 1e-6), i, half))));
    }
  }
  Tensor table(DType::kFloat32, {1, side * side, config.width});
  auto* next = table.mutable_data<float>();
  for (int64_t cell = 0; cell < side * side; ++cell) {
    next = std::copy_n(&waves[cell / side * half], half, next);
    next = std::copy_n(&waves[cell % side * half], half, next);
  }
  return Value::constant(table, "cell_positions");
}

}  // namespace tapetum::sam3
