#pragma once

#include <optional>

#include "base/json.h"

namespace tapetum {

/// The parameters of Meta's automatic mask generator, under its names. schema() describes them.
struct EverythingOptions {
  int points_per_side = 32;
  int points_per_batch = 64;
  /// Absent means the model's own.
  std::optional<float> pred_iou_thresh;
  float stability_score_thresh = 0.95F;
  float stability_score_offset = 1;
  float mask_threshold = 0;
  float box_nms_thresh = 0.7F;
  int crop_n_layers = 0;
  float crop_nms_thresh = 0.7F;
  double crop_overlap_ratio = 512.0 / 1500;
  int crop_n_points_downscale_factor = 1;
  int min_mask_region_area = 0;
  bool use_m2m = false;
  bool multimask_output = true;

  /// A JSON Schema, from which the flags and the server's fields are made.
  static Json schema();
  /// Throws InputError, naming the field, for one that is unknown or out of range.
  static EverythingOptions from_json(Json fields);

  /// The side of the grid on each crop of a layer. Layer 0 is the whole image.
  int grid_side(int layer) const;
};

/// With every field, so that equal options give equal text.
Json to_json(const EverythingOptions& options);

}  // namespace tapetum
