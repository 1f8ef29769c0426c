// Records without a header.

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "media/clouds/cloud_files.h"

namespace tapetum {

PointCloud decode_float_rows(std::string_view bytes, std::span<const std::string> fields) {
  PointRecords records{.data = bytes};
  for (const std::string& name : fields) {
    records.fields.push_back({name, records.point_step});
    records.point_step += sizeof(float);
  }
  if (fields.empty() || bytes.size() % records.point_step != 0) {
    fail<InputError>(
        "its {} bytes are not whole rows of the {} float32 fields {}; name the fields that it has",
        bytes.size(), fields.size(), quote(join(fields)));
  }
  records.width = std::ssize(bytes) / records.point_step;
  PointCloud cloud = unpack_cloud(records);
  cloud.format = fmt::format("bin ({} x float32)", fields.size());
  return cloud;
}

void append_records(std::span<const CloudColumn> columns, std::string& bytes) {
  size_t step = 0;
  for (const CloudColumn& column : columns) step += size_of(column.values.dtype());
  size_t offset = bytes.size();
  bytes.resize(offset + step * columns[0].values.count());
  for (const auto& [name, values] : columns) {
    const size_t size = size_of(values.dtype());
    const auto* from = reinterpret_cast<const char*>(values.bytes());
    for (int64_t point = 0; point < values.count(); ++point)
      std::copy_n(from + point * size, size, &bytes[offset + point * step]);
    offset += size;
  }
}

}  // namespace tapetum
