#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "tapetum/image.h"
#include "tapetum/model.h"

namespace tapetum::v1 {

/// A rigid 4×4 transform, row by row. T_a_from_b takes points in frame b to frame a.
using Transform = std::array<double, 16>;

struct CameraImage {
  /// CAM_FRONT, CAM_FRONT_RIGHT, CAM_FRONT_LEFT, CAM_BACK, CAM_BACK_LEFT or CAM_BACK_RIGHT.
  std::string camera;
  Image image;
  /// 3×3, row by row, of this image. Both may be left to a preset.
  std::optional<std::array<double, 9>> intrinsics{};
  /// From the optical frame (x right, y down, z forward) to the calibration's `frame_id`.
  std::optional<Transform> T_ref_from_camera{};
};

struct Calibration {
  /// Empty, or "synthetic_6cam".
  std::string preset{};
  /// Or "LIDAR_TOP".
  std::string frame_id = "base_link";
  /// From LIDAR_TOP to base_link. The default is 1.84 m up, with y forward.
  std::optional<Transform> T_ref_from_lidar{};
  /// False leaves them as they are when an image is resized, as Autoware's node does.
  bool scale_intrinsics = true;
};

/// Frames with one id share a history.
struct Stream {
  std::string id = "default";
  bool reset = false;
  std::optional<double> timestamp_s{};
  Transform T_world_from_ego = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
};

/// In base_link, in metres, radians and seconds.
struct Ego {
  /// With gravity.
  std::array<double, 3> accel{};
  std::array<double, 3> rotation_rate{};
  std::array<double, 3> velocity{};
};

/// One frame, and what to report of it.
struct Sample {
  /// All six, in any order.
  std::vector<CameraImage> images{};
  Calibration calibration{};
  /// Without one, the frame is fresh and leaves no history.
  std::optional<Stream> stream{};
  Ego ego{};
  double score_threshold = 0.2;
  int64_t max_num = 300;
  /// Length, width and heading, in place of the node's width, length and yaw.
  bool physical_boxes = false;
  /// Or "base_link".
  std::string output_frame = "LIDAR_TOP";
  /// Or "training" or "node".
  std::string can_bus_layout = "default";
  /// Adds every query's outputs to the JSON.
  bool return_raw = false;
};

/// Reads a sample manifest and its images. Throws InputError.
TAPETUM_API Sample load_sample(const std::filesystem::path& manifest);

struct BEVDetection {
  /// What Autoware publishes, such as "TRUCK" for the class "bus".
  std::string label;
  int label_id = 0;
  std::string class_name;
  float score = 0;
  std::array<float, 3> center{};
  std::array<float, 3> size{};
  float yaw = 0;
  std::array<float, 2> velocity{};
};

class TAPETUM_API BEVDetections {
 public:
  /// Best first.
  const std::vector<BEVDetection>& detections() const& { return detections_; }
  /// A temporary gives a copy, so that a loop over it is safe.
  std::vector<BEVDetection> detections() const&& { return detections_; }
  /// Whether the frame had no history.
  bool fresh() const;

  /// Draws the boxes from above ("bev"), on the six "cameras", or "all" of those.
  Image plot(std::string_view kind = "all") const;
  /// The body of POST /predict.
  std::string to_json() const;

 private:
  friend class BEVFormer;
  BEVDetections() = default;

  std::vector<BEVDetection> detections_;
  std::shared_ptr<const void> result_;
};

/// What is absent comes from BEVFORMER_MAX_GAP_S and BEVFORMER_MAX_STREAMS, or is 2 s and 4.
struct StreamLimits {
  std::optional<double> max_gap_s{};
  std::optional<int64_t> max_streams{};
};

/// 3D boxes from six cameras, with memory across the frames of a stream.
class TAPETUM_API BEVFormer : public Model {
 public:
  /// `model_id` is a hub id, a folder or a checkpoint; empty means
  /// changh95/bevformer-small-weights. `weights_dir`, and then BEVFORMER_WEIGHTS_DIR, take its
  /// place.
  static BEVFormer from_pretrained(const std::string& model_id = {},
                                   const LoadOptions& options = {},
                                   const StreamLimits& limits = {});

  /// Frames of one stream run in the order of their calls. One that throws leaves the history as
  /// it was.
  BEVDetections operator()(const Sample& sample, const Cancellation& cancellation = {}) const;

 private:
  BEVFormer() = default;
};

}  // namespace tapetum::v1
