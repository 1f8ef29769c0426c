#include "toolchain/similarity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "toolchain/statistics.h"

namespace tapetum {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Measure {
  std::string_view name;
  double Similarity::*member;
};

constexpr std::array<Measure, 5> kMeasures = {{{"sqnr_db", &Similarity::sqnr_db},
                                               {"psnr_db", &Similarity::psnr_db},
                                               {"cosine_similarity", &Similarity::cosine},
                                               {"mse", &Similarity::mse},
                                               {"max_abs_diff", &Similarity::max_abs_diff}}};

double decibels(double signal, double noise) {
  return noise == 0 ? kInfinity : 10 * std::log10(signal / noise);
}

template <class T>
Similarity measure(std::span<const T> values, std::span<const T> references) {
  double signal = 0;
  double energy = 0;
  double product = 0;
  double noise = 0;
  double peak = 0;
  double worst = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    const double reference = references[i];
    const double difference = std::abs(value - reference);
    if (!std::isfinite(difference)) {
      if (value == reference || (std::isnan(value) && std::isnan(reference))) continue;
      return {-kInfinity, -kInfinity, 0, kInfinity, kInfinity};
    }
    signal += reference * reference;
    energy += value * value;
    product += value * reference;
    noise += difference * difference;
    peak = std::max(peak, std::abs(reference));
    worst = std::max(worst, difference);
  }
  const double mse = noise / static_cast<double>(std::max<size_t>(values.size(), 1));
  const double lengths = std::sqrt(signal) * std::sqrt(energy);
  const double cosine = lengths == 0 ? 0 : std::clamp(product / lengths, -1.0, 1.0);
  return {decibels(signal, noise), decibels(peak * peak, mse), noise == 0 ? 1 : cosine, mse, worst};
}

}  // namespace

Similarity similarity(const Tensor& tensor, const Tensor& reference) {
  if (tensor.shape() != reference.shape()) {
    fail<InputError>("cannot compare {} with {}", describe(tensor), describe(reference));
  }
  if (tensor.dtype() == DType::kFloat32 && reference.dtype() == DType::kFloat32) {
    return measure(tensor.values<float>(), reference.values<float>());
  }
  return measure<double>(tensor.to_vector<double>(), reference.to_vector<double>());
}

Json to_json(const Similarity& similarity) {
  Json object;
  for (const auto& [name, member] : kMeasures) object[std::string(name)] = similarity.*member;
  return object;
}

void SimilarityTally::add(const std::string& output, const Similarity& sample) {
  const auto found = std::find_if(outputs_.begin(), outputs_.end(),
                                  [&](const auto& entry) { return entry.first == output; });
  auto& entry = found == outputs_.end() ? outputs_.emplace_back(output, 0) : *found;
  entry.second.push_back(sample);
}

Json SimilarityTally::to_json() const {
  Json table = Json::object();
  for (const auto& [name, member] : kMeasures) {
    for (const auto& [output, samples] : outputs_) {
      std::vector<double> values;
      for (const Similarity& sample : samples) values.push_back(sample.*member);
      const Statistics all = summarise(values);
      std::erase_if(values, [](double value) { return !std::isfinite(value); });
      const Statistics finite = summarise(values);
      const std::string key(name);
      table[key + "_mean"][output] = values.empty() ? all.mean : finite.mean;
      table[key + "_std"][output] = finite.deviation;
      table[key + "_min"][output] = all.min;
      table[key + "_max"][output] = all.max;
    }
  }
  return table;
}

double OverlapTally::add(const Mask& mask, const Mask& other) {
  const double overlap = iou(mask, other);
  iou_sum_ += overlap;
  dice_sum_ += 2 * overlap / (1 + overlap);
  ++count_;
  return overlap;
}

}  // namespace tapetum
