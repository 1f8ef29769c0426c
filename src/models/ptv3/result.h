#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "formats/npz.h"
#include "media/image.h"
#include "models/common/model.h"
#include "models/ptv3/boxes.h"
#include "models/ptv3/request.h"

namespace tapetum::ptv3 {

/// The label and the classification of a point that the network did not see.
inline constexpr uint8_t kInvalid = 255;

/// What the networks made of one cloud. Each tensor has a row for each point that is reconstructed.
struct Result {
  ModelIdentity model;
  std::shared_ptr<const Package> package;
  /// Without its cancellation.
  Options options;

  /// float32 [rows, 4]: x, y and z in base_link, and the intensity as it came.
  Tensor points;
  /// uint8, among Package::point_classes.
  Tensor label_ids;
  /// float32: the label's probability.
  Tensor scores;
  /// uint8: Autoware's PointCloudClassification.
  Tensor classification;
  /// float32, from 0 to 1; NaN for an invalid point.
  Tensor entropy;
  /// bool: whether the node's cloud of obstacles would have the point.
  Tensor filter_keep;
  /// Absent if the detection head was not asked to run.
  std::optional<std::vector<Detection>> detections;

  struct Frame {
    std::string format;
    int64_t points = 0;
    int64_t finite_points = 0;
    int64_t points_in_range = 0;
    std::vector<int64_t> stage_counts;
    bool clipped = false;
  } frame;
  /// Why the node would publish nothing; empty if it would.
  std::string rejected;
  std::vector<std::string> warnings;

  struct Timing {
    /// The caller's to fill. It counts as part of pre-processing.
    double decode = 0;
    double preprocess = 0;
    double device = 0;
    /// The part of `device` in which the CPU laid out the networks for this frame's sizes.
    double planning = 0;
    double postprocess = 0;
  } timing;
};

/// Fills the result's tensors from each voxel's label and probabilities.
void label_points(Result& result, std::span<const CloudPoint> points, const Voxels& voxels,
                  const Tensor& labels, const Tensor& probabilities, const Workers& workers);

/// The points of each label, kInvalid included.
std::array<int64_t, 256> count_labels(const Result& result);

/// The body of POST /predict. Without `per_point` it lacks the five lists that have a row each.
Json to_json(const Result& result, bool per_point = true);

/// The tensors above by their names, and then those of the detections if there are any.
std::vector<NamedTensor> to_arrays(const Result& result);

/// The file that the path's extension asks for: the labelled points as .pcd or .ply, the arrays as
/// .npz, .json, or the view from above as .png, .jpg or .webp. Throws InputError for any other.
std::string encode_for(const std::filesystem::path& path, const Result& result, double range = 0);

Rgb colour_of(const Package& package, int label);
/// From above, with a legend. It shows `range` metres on each side; 0 fits most of the points.
Image render_bev(const Result& result, double range = 0, int side = 1200);

}  // namespace tapetum::ptv3
