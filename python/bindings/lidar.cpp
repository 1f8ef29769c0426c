#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/held_model.h"
#include "bindings/module.h"
#include "facade/ready_ptv3.h"
#include "models/ptv3/input.h"

namespace tapetum::python {
namespace {

using FieldNames = std::vector<std::string>;

/// Everything that Python's PointCloud holds.
nb::tuple read_points(FunctionRef<PointCloud()> read) {
  const auto cloud = std::make_shared<PointCloud>();
  without_gil([&](const Cancellation*) { *cloud = read(); });
  const Json facts = {{"fields", cloud->fields},
                      {"has_intensity", cloud->has_intensity},
                      {"format", cloud->format},
                      {"warnings", cloud->warnings}};
  const Shape shape = {std::ssize(cloud->points), 4};
  return nb::make_tuple(cloud->points.empty()
                            ? to_array(Tensor(DType::kFloat32, shape))
                            : to_array(DType::kFloat32, shape, cloud->points.data(), cloud),
                        dump_json(facts));
}

nb::tuple points_from_records(const DenseArray<uint8_t, 1>& data,
                              const std::vector<std::tuple<std::string, int64_t, int64_t>>& fields,
                              int64_t point_step, int64_t width, int64_t height, int64_t row_step,
                              bool big_endian) {
  PointRecords records{{reinterpret_cast<const char*>(data.data()), data.size()},
                       {},
                       point_step,
                       width,
                       height,
                       row_step,
                       big_endian};
  for (const auto& [name, offset, datatype] : fields)
    records.fields.push_back({name, offset, point_field_type(datatype, name)});
  return read_points([&] { return unpack_cloud(records); });
}

nb::tuple label_cloud(const Held<ReadyPtv3>& held, const DenseArray<float, 2>& points,
                      bool has_intensity, const std::string& format, const FieldNames& warnings,
                      const std::string& knobs, double decode_ms) {
  const auto ready = held.open_own();
  ptv3::Options options = ptv3::parse_options(parse_json(knobs, "the options"));
  const Tensor rows(DType::kFloat32,
                    {static_cast<int64_t>(points.shape(0)), static_cast<int64_t>(points.shape(1))},
                    points.data(), nullptr);
  ptv3::Result result;
  without_gil([&](const Cancellation* cancellation) {
    PointCloud cloud = cloud_from_rows(rows);
    cloud.has_intensity = has_intensity;
    cloud.format = format;
    cloud.warnings = warnings;
    options.cancellation = cancellation;
    result = ready->model().predict(std::move(cloud), options);
  });
  result.timing.decode = decode_ms;
  nb::dict arrays;
  for (const auto& [name, tensor] : ptv3::to_arrays(result))
    arrays[name.c_str()] = to_array(tensor);
  return nb::make_tuple(dump_json(ptv3::to_json(result, false)), arrays);
}

/// Python's result is plain data, so that it pickles. This is enough of one to draw and to write.
ptv3::Result rebuild_labels(const std::string& heading, const std::vector<AnyArray>& columns) {
  const Json facts = parse_json(heading, "the result");
  const auto package = std::make_shared<ptv3::Package>();
  facts["class_names"].get_to(package->point_classes);
  facts["palette"].get_to(package->palette);
  ptv3::Result result{.package = package, .rejected = facts["meta"].value("rejected", "")};
  result.frame.stage_counts = {0};
  const int64_t rows = to_tensor(columns.at(1)).count();
  size_t column = 0;
  for (Tensor* tensor : {&result.points, &result.label_ids, &result.scores, &result.classification,
                         &result.entropy, &result.filter_keep}) {
    *tensor = to_tensor(columns.at(column++)).clone();
    if (tensor->shape() != (tensor == &result.points ? Shape{rows, 4} : Shape{rows})) {
      fail<InputError>("the result's arrays no longer have a row for each point");
    }
  }
  if (facts["detections"].is_null()) return result;
  package->box_classes.clear();
  result.detections.emplace();
  for (const Json& one : facts["detections"]) {
    const int label = one["label_id"].get<uint8_t>();
    package->box_classes.resize(std::max<size_t>(package->box_classes.size(), label + 1));
    one["label"].get_to(package->box_classes[label]);
    result.detections->push_back({.box = {one["center"].get<Vector3>(), one["size"].get<Vector3>(),
                                          one["yaw"].get<double>()},
                                  .label_id = label});
  }
  return result;
}

}  // namespace

void bind_lidar(nb::module_& module) {
  module.def("read_points", [](const std::filesystem::path& path, const std::string& format,
                               const FieldNames& fields) {
    return read_points([&] { return read_cloud(path, {format, fields}); });
  });
  module.def("decode_points",
             [](const nb::bytes& bytes, const std::string& format, const FieldNames& fields) {
               const std::string_view view(bytes.c_str(), bytes.size());
               return read_points([&] { return decode_cloud(view, "points", {format, fields}); });
             });
  module.def("points_from_envelope", [](const std::string& json) {
    return read_points([&] {
      const CloudEnvelope file = open_envelope(parse_json(json, "points"));
      return decode_cloud(file.bytes, "points", file.layout);
    });
  });
  module.def("points_from_rows", [](const AnyArray& rows, const FieldNames& fields) {
    const Tensor tensor = to_tensor(rows);
    return read_points([&] { return cloud_from_rows(tensor, fields); });
  });
  module.def("points_from_records", points_from_records);
  module.def("label_cloud", label_cloud);
  module.attr("most_cloud_bytes") = kMostCloudBytes;

  nb::class_<ptv3::Result>(module, "LidarResult")
      .def("__init__",
           [](ptv3::Result* place, const std::string& heading,
              const std::vector<AnyArray>& columns) {
             new (place) ptv3::Result(rebuild_labels(heading, columns));
           })
      .def("to_json", [](const ptv3::Result& result) { return dump_json(ptv3::to_json(result)); })
      .def("save",
           [](const ptv3::Result& result, const std::filesystem::path& path) {
             without_gil([&](const Cancellation*) {
               write_file_atomically(path, ptv3::encode_for(path, result));
             });
           })
      .def("draw", [](const ptv3::Result& result, double range, int side) {
        const auto image = std::make_shared<Image>();
        without_gil([&](const Cancellation*) { *image = ptv3::render_bev(result, range, side); });
        return to_array(DType::kUInt8, {image->height, image->width, image->channels},
                        image->pixels.data(), image);
      });
  module.def("write_file", [](const std::filesystem::path& path, const nb::bytes& bytes) {
    write_file_atomically(path, {bytes.c_str(), bytes.size()});
  });
}

}  // namespace tapetum::python
