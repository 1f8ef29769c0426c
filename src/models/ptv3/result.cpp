#include "models/ptv3/result.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "media/clouds/cloud_files.h"
#include "media/encode.h"
#include "models/common/decimal.h"

namespace tapetum::ptv3 {
namespace {

template <class Numbers>
Json decimals(const Numbers& numbers) {
  Json list = Json::array();
  auto& items = list.get_ref<Json::array_t&>();
  items.reserve(numbers.size());
  for (const auto number : numbers) {
    items.push_back(std::isfinite(number) ? Json(shortest_decimal(static_cast<float>(number)))
                                          : Json());
  }
  return list;
}

Json detections_json(const Result& result) {
  if (!result.detections) return nullptr;
  Json list = Json::array();
  for (const auto& [box, velocity, score, label_id, autoware_label] : *result.detections) {
    list.push_back({{"label", result.package->box_classes[label_id]},
                    {"label_id", label_id},
                    {"score", shortest_decimal(score)},
                    {"center", decimals(box.centre)},
                    {"size", decimals(box.size)},
                    {"yaw", shortest_decimal(static_cast<float>(box.yaw))},
                    {"velocity", decimals(velocity)},
                    {"autoware_label", autoware_label}});
  }
  return list;
}

Json meta_json(const Result& result) {
  const Result::Frame& frame = result.frame;
  const std::string_view mode = name_of(result.options.neighbour_mode);
  Json meta = {{"frame",
                {{"format", frame.format},
                 {"points", frame.points},
                 {"finite_points", frame.finite_points},
                 {"points_in_range", frame.points_in_range},
                 {"voxels", frame.stage_counts[0]},
                 {"stage_counts", frame.stage_counts},
                 {"neighbour_mode", mode},
                 {"rejected", !result.rejected.empty()},
                 {"clipped", frame.clipped},
                 // A frame that overflows is refused, so no result has it set.
                 {"overflow", false}}},
               {"neighbour_mode", mode},
               {"reconstruction", name_of(result.options.reconstruction)},
               {"warnings", result.warnings}};
  if (!result.rejected.empty()) meta["rejected"] = result.rejected;
  return meta;
}

Tensor column_of(const Tensor& matrix, int64_t column) {
  Tensor values(DType::kFloat32, {matrix.dim(0)});
  const float* const from = matrix.data<float>() + column;
  float* const to = values.mutable_data<float>();
  for (int64_t row = 0, step = matrix.dim(1); row < values.count(); ++row)
    to[row] = from[row * step];
  return values;
}

/// The points' own fields, then `colours`, then what the network says.
std::vector<CloudColumn> labelled_columns(const Result& result, std::vector<CloudColumn> colours) {
  std::vector<CloudColumn> columns;
  for (const char* name : {"x", "y", "z", "intensity"})
    columns.push_back({name, column_of(result.points, std::ssize(columns))});
  columns.insert(columns.end(), colours.begin(), colours.end());
  // PCL's labelled point types want 32 bits.
  columns.insert(columns.end(), {{"label", result.label_ids.cast(DType::kUInt32)},
                                 {"score", result.scores},
                                 {"entropy", result.entropy},
                                 {"classification", result.classification},
                                 {"filter_keep", result.filter_keep.cast(DType::kUInt8)}});
  return columns;
}

template <class T, class Pick>
Tensor colour_column(const Result& result, Pick pick) {
  std::array<T, 256> by_label{};
  for (int label = 0; label < 256; ++label)
    by_label[label] = pick(colour_of(*result.package, label));
  Tensor column(kDTypeOf<T>, result.label_ids.shape());
  T* next = column.mutable_data<T>();
  for (const uint8_t label : result.label_ids.values<uint8_t>()) *next++ = by_label[label];
  return column;
}

std::string to_pcd(const Result& result) {
  const auto packed = [](const Rgb& c) { return 0xFF000000U | c[0] << 16 | c[1] << 8 | c[2]; };
  return encode_pcd(labelled_columns(result, {{"rgba", colour_column<uint32_t>(result, packed)}}));
}

std::string to_ply(const Result& result) {
  std::vector<CloudColumn> colours;
  for (const char* name : {"red", "green", "blue"}) {
    const auto channel = [index = colours.size()](const Rgb& colour) { return colour[index]; };
    colours.push_back({name, colour_column<uint8_t>(result, channel)});
  }
  return encode_ply(labelled_columns(result, colours));
}

}  // namespace

Json to_json(const Result& result, bool per_point) {
  const std::vector<std::string>& names = result.package->point_classes;
  const auto counts = count_labels(result);
  Json by_class = Json::object();
  Json palette = Json::array();
  for (size_t label = 0; label < counts.size(); ++label) {
    const bool is_named = label < names.size();
    if (counts[label] > 0)
      by_class[is_named ? names[label] : std::to_string(label)] = counts[label];
    if (is_named) palette.push_back(colour_of(*result.package, static_cast<int>(label)));
  }
  const auto& [decode, preprocess, device, planning, postprocess] = result.timing;
  const auto ms = [](double time) { return std::round(time * 100) / 100; };
  // Members are copied as an object grows, so the long lists go into places made for them.
  Json json = {{"model", result.model.name},
               {"revision", result.model.revision.empty() ? Json() : Json(result.model.revision)},
               {"precision", name_of(result.model.precision)},
               {"num_points", result.label_ids.count()},
               {"class_names", names},
               {"palette", palette},
               {"class_counts", by_class},
               {"detections", detections_json(result)},
               {"meta", meta_json(result)},
               {"timing_ms",
                {{"decode", ms(decode)},
                 {"preprocess", ms(decode + preprocess)},
                 {"device", ms(device)},
                 {"planning", ms(planning)},
                 {"postprocess", ms(postprocess)},
                 {"total", ms(decode + preprocess + device + postprocess)}}}};
  if (!per_point) return json;
  for (const char* name : {"label_ids", "scores", "classification", "entropy", "filter_keep"})
    json[name] = nullptr;
  json["label_ids"] = result.label_ids.to_vector<uint8_t>();
  json["scores"] = decimals(result.scores.values<float>());
  json["classification"] = result.classification.to_vector<uint8_t>();
  json["entropy"] = decimals(result.entropy.values<float>());
  json["filter_keep"] = result.filter_keep.to_vector<bool>();
  return json;
}

std::vector<NamedTensor> to_arrays(const Result& result) {
  std::vector<NamedTensor> arrays = {
      {"points", result.points},   {"label_ids", result.label_ids},
      {"scores", result.scores},   {"classification", result.classification},
      {"entropy", result.entropy}, {"filter_keep", result.filter_keep}};
  if (!result.detections) return arrays;
  std::vector<double> boxes;
  std::vector<float> scores, velocities;
  std::vector<int64_t> labels;
  for (const Detection& one : *result.detections) {
    boxes.insert(boxes.end(), one.box.centre.begin(), one.box.centre.end());
    boxes.insert(boxes.end(), one.box.size.begin(), one.box.size.end());
    boxes.push_back(one.box.yaw);
    scores.push_back(one.score);
    labels.push_back(one.label_id);
    velocities.insert(velocities.end(), one.velocity.begin(), one.velocity.end());
  }
  const int64_t count = std::ssize(scores);
  arrays.insert(arrays.end(), {{"boxes", Tensor::from({count, 7}, boxes).cast(DType::kFloat32)},
                               {"box_scores", Tensor::vector(scores)},
                               {"box_label_ids", Tensor::vector(labels)},
                               {"box_velocity", Tensor::from({count, 2}, velocities)}});
  return arrays;
}

std::string encode_for(const std::filesystem::path& path, const Result& result, double range) {
  const std::string extension = to_lower(path.extension().native());
  if (extension == ".pcd") return to_pcd(result);
  if (extension == ".ply") return to_ply(result);
  if (extension == ".npz") return encode_npz(to_arrays(result));
  if (extension == ".json") return dump_json(to_json(result)) + '\n';
  if (extension != ".png" && extension != ".jpg" && extension != ".jpeg" && extension != ".webp") {
    fail<InputError>("{} must end in .pcd, .ply, .npz, .json, .png, .jpg or .webp",
                     quote(path.native()));
  }
  return encode_image(render_bev(result, range), output_format(path));
}

}  // namespace tapetum::ptv3
