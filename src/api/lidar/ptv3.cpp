#include <nlohmann/json.hpp>

#include "api/access.h"
#include "base/files.h"
#include "facade/ready_ptv3.h"
#include "models/ptv3/input.h"

namespace tapetum::v1 {
namespace {

std::shared_ptr<const void> share(tapetum::PointCloud cloud) {
  return std::make_shared<const tapetum::PointCloud>(std::move(cloud));
}

const ptv3::Result& result_in(const std::shared_ptr<const void>& pointer) {
  return Access::hidden<ptv3::Result>(pointer);
}

ptv3::Options checked(const LidarOptions& given) {
  ptv3::Options options = ptv3::parse_options({{"run_detection", given.run_detection},
                                               {"score_threshold", given.score_threshold},
                                               {"reconstruction", given.reconstruction},
                                               {"neighbour_mode", given.neighbour_mode},
                                               {"min_voxels", given.min_voxels},
                                               {"pose", given.pose},
                                               {"intensity_scale", given.intensity_scale}});
  options.cancellation = Access::open(given.cancellation);
  return options;
}

}  // namespace

PointCloud PointCloud::read(const std::filesystem::path& path,
                            const std::vector<std::string>& fields) try {
  PointCloud cloud;
  cloud.cloud_ = share(read_cloud(path, {"", fields}));
  return cloud;
} catch (...) {
  rethrow_publicly();
}

PointCloud PointCloud::decode(std::string_view bytes, const std::string& fmt,
                              const std::vector<std::string>& fields) try {
  PointCloud cloud;
  cloud.cloud_ = share(decode_cloud(bytes, "points", {fmt, fields}));
  return cloud;
} catch (...) {
  rethrow_publicly();
}

PointCloud PointCloud::from_rows(const Tensor& rows, const std::vector<std::string>& fields) try {
  PointCloud cloud;
  cloud.cloud_ = share(cloud_from_rows(Access::open(rows), fields));
  return cloud;
} catch (...) {
  rethrow_publicly();
}

PointCloud PointCloud::from_pointcloud2(const PointCloud2View& message) try {
  PointRecords records{
      .data = {static_cast<const char*>(message.data), message.data == nullptr ? 0 : message.size},
      .point_step = message.point_step,
      .width = message.width,
      .height = message.height,
      .row_step = message.row_step,
      .big_endian = message.is_bigendian};
  for (const auto& [name, offset, datatype] : message.fields)
    records.fields.push_back({name, offset, point_field_type(datatype, name)});
  PointCloud cloud;
  cloud.cloud_ = share(unpack_cloud(records));
  return cloud;
} catch (...) {
  rethrow_publicly();
}

Tensor PointCloud::points() const {
  const auto& points = Access::hidden<tapetum::PointCloud>(cloud_).points;
  return Access::tensor(tapetum::DType::kFloat32, {std::ssize(points), 4}, points.data(), cloud_);
}

Tensor PTv3Output::points() const { return Access::publish(result_in(result_).points); }
Tensor PTv3Output::label_ids() const { return Access::publish(result_in(result_).label_ids); }
Tensor PTv3Output::scores() const { return Access::publish(result_in(result_).scores); }
Tensor PTv3Output::classification() const {
  return Access::publish(result_in(result_).classification);
}
Tensor PTv3Output::entropy() const { return Access::publish(result_in(result_).entropy); }
Tensor PTv3Output::filter_keep() const { return Access::publish(result_in(result_).filter_keep); }
const std::string& PTv3Output::rejected() const { return result_in(result_).rejected; }
const std::vector<std::string>& PTv3Output::warnings() const { return result_in(result_).warnings; }
const std::vector<std::string>& PTv3Output::class_names() const {
  return result_in(result_).package->point_classes;
}
std::string PTv3Output::to_json() const { return dump_json(ptv3::to_json(result_in(result_))); }

std::map<std::string, int64_t> PTv3Output::class_counts() const {
  return ptv3::to_json(result_in(result_), false)["class_counts"]
      .get<std::map<std::string, int64_t>>();
}

std::optional<std::vector<LidarDetection>> PTv3Output::detections() const {
  const ptv3::Result& result = result_in(result_);
  if (!result.detections) return std::nullopt;
  std::vector<LidarDetection> list;
  for (const auto& [box, velocity, score, label_id, autoware_label] : *result.detections) {
    list.push_back({result.package->box_classes[label_id], label_id, std::string(autoware_label),
                    score, box.centre, box.size, box.yaw, velocity});
  }
  return list;
}

Image PTv3Output::render_bev(double range, int size) const try {
  return Access::publish(ptv3::render_bev(result_in(result_), range, size));
} catch (...) {
  rethrow_publicly();
}

void PTv3Output::save(const std::filesystem::path& path) const try {
  write_file_atomically(path, ptv3::encode_for(path, result_in(result_)));
} catch (...) {
  rethrow_publicly();
}

PTv3 PTv3::from_pretrained(const std::string& model_id, const LoadOptions& options) try {
  PTv3 model;
  Access::adopt(model, std::make_shared<ReadyPtv3>(request_for(model_id, options)));
  if (options.warmup) model.warmup(options.cancellation);
  return model;
} catch (...) {
  rethrow_publicly();
}

PTv3Output PTv3::operator()(const PointCloud& cloud, const LidarOptions& options) const try {
  const auto ready = std::static_pointer_cast<ReadyPtv3>(Access::open(*this));
  PTv3Output output;
  output.result_ = std::make_shared<const ptv3::Result>(
      ready->model().predict(Access::hidden<tapetum::PointCloud>(cloud.cloud_), checked(options)));
  return output;
} catch (...) {
  rethrow_publicly();
}

}  // namespace tapetum::v1
