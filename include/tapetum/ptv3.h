#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tapetum/image.h"
#include "tapetum/model.h"
#include "tapetum/tensor.h"

namespace tapetum::v1 {

/// As in sensor_msgs/PointField.
struct PointField {
  std::string name;
  uint32_t offset = 0;
  /// From INT8 (1) to FLOAT64 (8).
  uint8_t datatype = 7;
};

/// As in sensor_msgs/PointCloud2. It borrows `data`.
struct PointCloud2View {
  const void* data = nullptr;
  size_t size = 0;
  std::vector<PointField> fields;
  uint32_t point_step = 0;
  uint32_t width = 0;
  uint32_t height = 1;
  /// 0 means that rows follow one another without a gap.
  uint32_t row_step = 0;
  bool is_bigendian = false;
};

/// LiDAR points, in metres. Each way to make one copies them, and throws InputError for bad ones.
class TAPETUM_API PointCloud {
 public:
  /// A PCD, PLY, .bin, .npy, .npz or .cdr file. `fields` names the columns of one that does not.
  static PointCloud read(const std::filesystem::path& path,
                         const std::vector<std::string>& fields = {});
  /// Such a file's bytes. `fmt` is needed for "bin" and "cdr".
  static PointCloud decode(std::string_view bytes, const std::string& fmt = {},
                           const std::vector<std::string>& fields = {});
  /// A row for each point: x, y, z and intensity, unless `fields` says otherwise.
  static PointCloud from_rows(const Tensor& rows, const std::vector<std::string>& fields = {});
  static PointCloud from_pointcloud2(const PointCloud2View& message);

  /// float32 [points, 4]: x, y, z and intensity.
  Tensor points() const;

 private:
  friend class PTv3;
  PointCloud() = default;

  std::shared_ptr<const void> cloud_;
};

/// The defaults are those of Autoware's node.
struct LidarOptions {
  bool run_detection = true;
  float score_threshold = 0.1F;
  /// A row for each point ("full"), each point in the crop ("partial") or each voxel ("none").
  std::string reconstruction = "full";
  /// Or "exact".
  std::string neighbour_mode = "alias-first";
  /// A cloud with fewer gets an empty result.
  int64_t min_voxels = 16000;
  /// The sensor in base_link: x, y, z, roll, pitch and yaw, in metres and radians.
  std::array<double, 6> pose = {};
  /// The intensity of the brightest return.
  float intensity_scale = 255;
  Cancellation cancellation;
};

/// In base_link.
struct LidarDetection {
  std::string label;
  int label_id = 0;
  /// The name in Autoware's ObjectClassification.
  std::string autoware_label;
  float score = 0;
  std::array<double, 3> center = {};
  /// Length, width and height.
  std::array<double, 3> size = {};
  double yaw = 0;
  std::array<float, 2> velocity = {};
};

/// Each tensor has a row for each point that was reconstructed.
class TAPETUM_API PTv3Output {
 public:
  /// float32 [rows, 4], in base_link.
  Tensor points() const;
  /// uint8, among class_names(); 255 outside the crop.
  Tensor label_ids() const;
  Tensor scores() const;
  /// uint8: Autoware's PointCloudClassification.
  Tensor classification() const;
  Tensor entropy() const;
  /// bool: whether the point is an obstacle.
  Tensor filter_keep() const;
  /// Best first. Absent if the detection head did not run.
  std::optional<std::vector<LidarDetection>> detections() const;

  const std::vector<std::string>& class_names() const;
  /// Points without a label count under "255".
  std::map<std::string, int64_t> class_counts() const;
  /// Why the result is empty, if it is for too few voxels.
  const std::string& rejected() const;
  const std::vector<std::string>& warnings() const;

  /// The body of POST /predict.
  std::string to_json() const;
  /// From above, `range` metres to each side; 0 fits the points.
  Image render_bev(double range = 0, int size = 1200) const;
  /// As .pcd, .ply, .npz, .json, .png, .jpg or .webp.
  void save(const std::filesystem::path& path) const;

 private:
  friend class PTv3;
  PTv3Output() = default;

  std::shared_ptr<const void> result_;
};

/// A label for each point of a LiDAR cloud, and 3D boxes, by Autoware's Point Transformer V3.
class TAPETUM_API PTv3 : public Model {
 public:
  /// `model_id` is a hub id or a folder; empty means AutowareFoundation/ptv3. `weights_dir`, and
  /// then PTV3_WEIGHTS_DIR, take its place. The variants are "seg_det" and "seg".
  static PTv3 from_pretrained(const std::string& model_id = {}, const LoadOptions& options = {});

  /// Throws InputError, before any network runs, for a bad option or a cloud that overflows.
  PTv3Output operator()(const PointCloud& cloud, const LidarOptions& options = {}) const;

 private:
  PTv3() = default;
};

}  // namespace tapetum::v1
