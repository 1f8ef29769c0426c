#include "media/clouds/cloud.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace tapetum {
namespace {

const CloudField* field_named(const PointRecords& records,
                              std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (const CloudField& field : records.fields) {
      if (to_lower(field.name) == name) return &field;
    }
  }
  return nullptr;
}

/// Returns the distance between rows.
int64_t checked_row_step(const PointRecords& records) {
  check_point_count(records.width);
  check_point_count(records.height);
  check_point_count(records.width * records.height);
  if (records.width * records.height == 0) return 0;
  const auto size = std::ssize(records.data);
  if (records.point_step <= 0 || records.point_step > size) {
    fail<InputError>("a point takes {} bytes, but there are {} in all", records.point_step, size);
  }
  const int64_t row = records.width * records.point_step;
  const int64_t step = records.row_step == 0 || records.height == 1 ? row : records.row_step;
  if (step < row) fail<InputError>("row_step is {}, but a row takes {} bytes", step, row);
  if (row > size || (size - row) / step < records.height - 1) {
    fail<InputError>("{} points of {} bytes do not fit in its {} bytes; it is cut off",
                     records.width * records.height, records.point_step, size);
  }
  return step;
}

void read_field(const PointRecords& records, int64_t row_step, const CloudField& field,
                float CloudPoint::*member, CloudPoint* point) {
  const auto size = static_cast<int64_t>(size_of(field.dtype));
  if (field.offset < 0 || field.offset > records.point_step - size) {
    fail<InputError>("the field {} lies outside the {} bytes of a point", quote(field.name),
                     records.point_step);
  }
  const bool swaps = records.big_endian != (std::endian::native == std::endian::big);
  visit_dtype(field.dtype == DType::kBool ? DType::kUInt8 : field.dtype, [&]<class T>(T) {
    for (int64_t row = 0; row < records.height; ++row) {
      const char* const first = records.data.data() + row * row_step + field.offset;
      for (int64_t column = 0; column < records.width; ++column, ++point) {
        std::array<char, sizeof(T)> bytes;
        std::memcpy(bytes.data(), first + column * records.point_step, sizeof(T));
        if (swaps) std::reverse(bytes.begin(), bytes.end());
        point->*member = static_cast<float>(std::bit_cast<T>(bytes));
      }
    }
  });
}

}  // namespace

void check_point_count(int64_t count) {
  if (count >= 0 && count <= kMostCloudPoints) return;
  fail<InputError>("it has {} points, and a cloud may have from 0 to {}", count, kMostCloudPoints);
}

PointCloud unpack_cloud(const PointRecords& records) {
  PointCloud cloud{.format = "records"};
  for (const CloudField& field : records.fields) cloud.fields.push_back(field.name);
  const int64_t row_step = checked_row_step(records);
  cloud.points.resize(records.width * records.height);
  const auto read = [&](const CloudField* field, float CloudPoint::*member) {
    if (field != nullptr && !cloud.points.empty())
      read_field(records, row_step, *field, member, cloud.points.data());
    return field != nullptr;
  };
  for (const auto& [name, member] :
       {std::pair{"x", &CloudPoint::x}, {"y", &CloudPoint::y}, {"z", &CloudPoint::z}}) {
    if (read(field_named(records, {name}), member)) continue;
    fail<InputError>("it has no field {}; its fields are {}", name, quote(join(cloud.fields)));
  }
  cloud.has_intensity = read(field_named(records, {"intensity", "scalar_intensity", "i",
                                                   "reflectivity", "reflectance", "remission"}),
                             &CloudPoint::intensity);
  return cloud;
}

PointCloud cloud_from_rows(const Tensor& rows, std::span<const std::string> names) {
  if (rows.rank() != 2 || rows.dim(1) < 3 || rows.dtype() == DType::kBool) {
    fail<InputError>("it is {}, but a cloud has a row of x, y, z and intensity for each point",
                     describe(rows));
  }
  const int64_t columns = rows.dim(1);
  if (!names.empty() && std::ssize(names) != columns) {
    fail<InputError>("it has {} columns, but fields names {}", columns, names.size());
  }
  if (names.empty() && columns > kMostUnnamedColumns) {
    fail<InputError>(
        "it is {}, but a cloud has a row for each point; transpose it, or name the fields if it "
        "really has over {}",
        describe(rows), kMostUnnamedColumns);
  }
  const std::array<std::string, 4> usual = {"x", "y", "z", "intensity"};
  if (names.empty()) names = std::span(usual).first(std::min<size_t>(columns, usual.size()));
  const auto size = static_cast<int64_t>(size_of(rows.dtype()));
  PointRecords records{.data = {reinterpret_cast<const char*>(rows.bytes()), rows.byte_size()},
                       .point_step = columns * size,
                       .width = rows.dim(0),
                       .big_endian = std::endian::native == std::endian::big};
  for (const std::string& name : names)
    records.fields.push_back({name, std::ssize(records.fields) * size, rows.dtype()});
  PointCloud cloud = unpack_cloud(records);
  cloud.format = "array";
  return cloud;
}

DType point_field_type(int64_t datatype, std::string_view field) {
  constexpr std::array kTypes = {DType::kInt8,  DType::kUInt8,  DType::kInt16,   DType::kUInt16,
                                 DType::kInt32, DType::kUInt32, DType::kFloat32, DType::kFloat64,
                                 DType::kInt64, DType::kUInt64, DType::kBool};
  if (datatype < 1 || datatype > std::ssize(kTypes)) {
    fail<InputError>("the field {} has the unknown datatype {}", quote(field), datatype);
  }
  return kTypes[datatype - 1];
}

bool is_finite(const CloudPoint& point) {
  return std::isfinite(point.x) && std::isfinite(point.y) && std::isfinite(point.z);
}

CloudPoint moved(const CloudPoint& point, const Pose& new_from_old) {
  const auto [x, y, z] = new_from_old({point.x, point.y, point.z});
  return {static_cast<float>(x), static_cast<float>(y), static_cast<float>(z), point.intensity};
}

}  // namespace tapetum
