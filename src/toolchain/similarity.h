#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/json.h"
#include "base/tensor.h"
#include "media/mask.h"

namespace tapetum {

/// How near a tensor is to a reference, by winml's measures.
struct Similarity {
  /// Signal to noise: 20 dB for each matching digit. Infinite if they are equal.
  double sqnr_db;
  double psnr_db;
  double cosine;
  double mse;
  double max_abs_diff;
};

/// The shapes must be equal. Infinities and NaNs that both have in one place are left out; any
/// other makes the noise infinite.
Similarity similarity(const Tensor& tensor, const Tensor& reference);
/// {"sqnr_db", "psnr_db", "cosine_similarity", "mse", "max_abs_diff"}.
Json to_json(const Similarity& similarity);

/// Similarities of named outputs over many samples.
class SimilarityTally {
 public:
  void add(const std::string& output, const Similarity& sample);
  bool empty() const { return outputs_.empty(); }
  /// As winml has it: {"sqnr_db_mean": {OUTPUT: value}, ...}, and likewise _std, _min and _max.
  /// Means and deviations are of the finite values, if there are any.
  Json to_json() const;

 private:
  std::vector<std::pair<std::string, std::vector<Similarity>>> outputs_;
};

/// The overlap of masks with their counterparts, each pair weighing the same.
class OverlapTally {
 public:
  /// Returns this pair's IoU.
  double add(const Mask& mask, const Mask& other);
  double mean_iou() const { return iou_sum_ / count_; }
  double mean_dice() const { return dice_sum_ / count_; }

 private:
  double iou_sum_ = 0;
  double dice_sum_ = 0;
  double count_ = 0;
};

}  // namespace tapetum
