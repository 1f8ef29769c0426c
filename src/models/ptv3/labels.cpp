// From what the network says of each voxel to what the node says of each point.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "models/ptv3/result.h"

namespace tapetum::ptv3 {
namespace {

enum Classification : uint8_t {
  kCar = 0,
  kTruck = 1,
  kBus = 2,
  kBicycle = 4,
  kPedestrian = 5,
  kHazard = 7,
  kFlatSurface = 8,
  kStructure = 9,
  kVegetation = 10,
  kNoise = 11,
};

uint8_t classification_of(const std::string& name) {
  static const std::map<std::string, Classification> mapping = {
      {"car", kCar},
      {"truck", kTruck},
      {"bus", kBus},
      {"bicycle", kBicycle},
      {"pedestrian", kPedestrian},
      {"traffic_cone", kHazard},
      {"debris", kHazard},
      {"vertical_thin", kHazard},
      {"drivable_flat", kFlatSurface},
      {"non_drivable_flat", kFlatSurface},
      {"barrier", kStructure},
      {"building", kStructure},
      {"static_clutter", kStructure},
      {"vegetation", kVegetation},
      {"noise", kNoise},
  };
  const auto found = mapping.find(name);
  return found == mapping.end() ? kInvalid : static_cast<uint8_t>(found->second);
}

struct Verdict {
  uint8_t label = kInvalid;
  float score = 0;
  float entropy = std::numeric_limits<float>::quiet_NaN();
};

std::vector<Verdict> judge_voxels(const Tensor& labels, const Tensor& probabilities,
                                  const Workers& workers) {
  std::vector<Verdict> verdicts(labels.count());
  workers.for_ranges(labels.count(), 4096, [&](int64_t begin, int64_t end) {
    const int64_t classes = probabilities.dim(1);
    const float most_entropy = std::log(static_cast<float>(classes));
    for (int64_t voxel = begin; voxel < end; ++voxel) {
      const int64_t label = labels.data<int64_t>()[voxel];
      if (label < 0 || label >= classes) {
        fail<InferenceError>("the segmentation head gave the unknown label {}", label);
      }
      const std::span chances = probabilities.values<float>().subspan(voxel * classes, classes);
      float entropy = 0;
      for (const float chance : chances) entropy -= chance > 0 ? chance * std::log(chance) : 0;
      verdicts[voxel] = {static_cast<uint8_t>(label), chances[label], entropy / most_entropy};
    }
  });
  return verdicts;
}

std::vector<int32_t> reconstructed_points(const Voxels& voxels, Reconstruction reconstruction) {
  if (reconstruction == Reconstruction::kNone) return voxels.firsts;
  std::vector<int32_t> rows;
  rows.reserve(voxels.of_point.size());
  for (int32_t i = 0; i < std::ssize(voxels.of_point); ++i) {
    if (reconstruction == Reconstruction::kFull || voxels.of_point[i] != kOutOfRange)
      rows.push_back(i);
  }
  return rows;
}

}  // namespace

void label_points(Result& result, std::span<const CloudPoint> points, const Voxels& voxels,
                  const Tensor& labels, const Tensor& probabilities, const Workers& workers) {
  std::array<uint8_t, 256> classifications{};
  classifications.fill(kInvalid);
  const std::vector<std::string>& names = result.package->point_classes;
  std::transform(names.begin(), names.end(), classifications.begin(), classification_of);
  const std::vector<Verdict> verdicts = judge_voxels(labels, probabilities, workers);
  const std::vector<int32_t> rows = reconstructed_points(voxels, result.options.reconstruction);

  const Shape shape = {std::ssize(rows)};
  float* const places = (result.points = {DType::kFloat32, {shape[0], 4}}).mutable_data<float>();
  auto* const label_ids = (result.label_ids = {DType::kUInt8, shape}).mutable_data<uint8_t>();
  float* const scores = (result.scores = {DType::kFloat32, shape}).mutable_data<float>();
  auto* const kinds = (result.classification = {DType::kUInt8, shape}).mutable_data<uint8_t>();
  float* const entropy = (result.entropy = {DType::kFloat32, shape}).mutable_data<float>();
  bool* const kept = (result.filter_keep = {DType::kBool, shape}).mutable_data<bool>();
  workers.for_ranges(shape[0], 16 << 10, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const auto& [x, y, z, intensity] = points[rows[row]];
      std::copy_n(std::array{x, y, z, intensity}.begin(), 4, places + 4 * row);
      const int32_t voxel = voxels.of_point[rows[row]];
      const Verdict verdict = voxel < 0 ? Verdict() : verdicts[voxel];
      label_ids[row] = verdict.label;
      scores[row] = verdict.score;
      entropy[row] = verdict.entropy;
      kinds[row] = classifications[verdict.label];
      kept[row] = kinds[row] != kFlatSurface && kinds[row] != kNoise;
    }
  });
}

std::array<int64_t, 256> count_labels(const Result& result) {
  std::array<int64_t, 256> counts{};
  for (const uint8_t label : result.label_ids.values<uint8_t>()) ++counts[label];
  return counts;
}

}  // namespace tapetum::ptv3
