#include "models/ptv3/input.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "media/clouds/cloud_files.h"
#include "models/common/request_fields.h"

namespace tapetum {
namespace {

constexpr std::array<std::string_view, 6> kCloudFormats = {"pcd", "ply", "bin",
                                                           "npy", "npz", "cdr"};

constexpr std::string_view kEnvelope = R"({
  "type": "object", "additionalProperties": false, "required": ["data"], "properties": {
    "data": {"type": "string", "contentEncoding": "base64", "description": "The cloud's file"},
    "fmt": {"type": ["string", "null"], "enum": ["pcd", "ply", "bin", "npy", "npz", "cdr", null],
            "description": "Needed only for bin and cdr, which have no header"},
    "fields": {"type": ["array", "string", "null"], "items": {"type": "string"},
               "description": "The columns of a bin file or a plain array; x, y, z and intensity by default"}}})";

std::string format_named(std::string_view name) {
  const std::string word = to_lower(name.substr(name.starts_with('.') ? 1 : 0));
  return std::count(kCloudFormats.begin(), kCloudFormats.end(), word) > 0 ? word : "";
}

Tensor array_in(std::string_view bytes) {
  return npy::decode(bytes.size(), [&](std::span<std::byte> next) {
    bytes.copy(reinterpret_cast<char*>(next.data()), next.size());
    bytes.remove_prefix(next.size());
  });
}

void refuse_fields(const CloudLayout& layout) {
  if (!layout.fields.empty()) fail<InputError>("it names its own fields, so give none");
}

PointCloud decode_npy(std::string_view bytes, const CloudLayout& layout) {
  const auto stored = npy::find_records(bytes);
  if (!stored) return cloud_from_rows(array_in(bytes), layout.fields);
  refuse_fields(layout);
  PointRecords records{.data = stored->data,
                       .point_step = stored->size,
                       .width = stored->count,
                       .big_endian = stored->big_endian};
  for (const auto& [name, offset, dtype] : stored->fields)
    records.fields.push_back({name, offset, dtype});
  return unpack_cloud(records);
}

/// One array for each field.
PointCloud join_arrays(const std::vector<ArchivedArray>& arrays) {
  const auto is_x = [](const ArchivedArray& array) { return array.name == "x"; };
  const int64_t count = array_in(std::find_if(arrays.begin(), arrays.end(), is_x)->bytes).count();
  std::vector<CloudColumn> columns;
  PointRecords records{.width = count};
  for (const auto& [name, bytes] : arrays) {
    const Tensor values = array_in(bytes);
    if (values.count() != count) {
      fail<InputError>("x has {} numbers, but {} has {}", count, quote(name), values.count());
    }
    columns.push_back({name, values});
    records.fields.push_back({name, records.point_step, values.dtype()});
    records.point_step += static_cast<int64_t>(size_of(values.dtype()));
  }
  std::string rows;
  append_records(columns, rows);
  records.data = rows;
  return unpack_cloud(records);
}

PointCloud decode_npz(std::string_view bytes, const CloudLayout& layout) {
  const std::vector<ArchivedArray> arrays = unpack_npz(bytes, kMostCloudBytes);
  std::vector<std::string> names;
  for (const auto& [name, contents] : arrays) {
    if (name == "points" || arrays.size() == 1) return decode_npy(contents, layout);
    names.push_back(name);
  }
  if (std::count(names.begin(), names.end(), "x") == 0) {
    fail<InputError>("it needs an array named points, or x, y and z; it has {}",
                     quote(join(names)));
  }
  refuse_fields(layout);
  return join_arrays(arrays);
}

std::string format_of(std::string_view bytes, std::string_view source, const CloudLayout& layout) {
  if (!layout.format.empty()) {
    std::string format = format_named(layout.format);
    if (!format.empty()) return format;
    fail<InputError>("fmt must be pcd, ply, bin, npy, npz or cdr, not {}", quote(layout.format));
  }
  if (bytes.starts_with(npy::kMagic)) return "npy";
  if (bytes.starts_with("PK\3\4")) return "npz";
  if (looks_like_ply(bytes)) return "ply";
  if (looks_like_pcd(bytes)) return "pcd";
  std::string format = format_named(std::filesystem::path(source).extension().native());
  if (!format.empty()) return format;
  if (!layout.fields.empty()) return "bin";
  fail<InputError>("it is not a PCD, PLY, .npy or .npz file; for rows of float32, set fmt to bin");
}

PointCloud decode_any(std::string_view bytes, std::string_view source, const CloudLayout& layout) {
  if (bytes.size() > kMostCloudBytes)
    fail<InputError>("it is over {}", format_bytes(kMostCloudBytes));
  // An editor's mark is only believed before a header, since raw floats may start like one.
  std::string text;
  if (bytes.starts_with("\xef\xbb\xbf") || bytes.starts_with("\xff\xfe") ||
      bytes.starts_with("\xfe\xff")) {
    const bool is_raw = format_named(layout.format) == "bin" || to_lower(source).ends_with(".bin");
    if (!is_raw) bytes = text = decode_text(bytes, "its text");
  }
  const std::string format = format_of(bytes, source, layout);
  if (format == "bin") {
    std::vector<std::string> usual = {"x", "y", "z", "intensity"};
    if (to_lower(source).ends_with(".pcd.bin")) usual.emplace_back("ring");
    return decode_float_rows(bytes, layout.fields.empty() ? usual : layout.fields);
  }
  if (bytes.empty()) fail<InputError>("it is empty");
  if (!format.starts_with("np")) refuse_fields(layout);
  if (format == "pcd") return decode_pcd(bytes);
  if (format == "ply") return decode_ply(bytes);
  PointCloud cloud = format == "npy"   ? decode_npy(bytes, layout)
                     : format == "npz" ? decode_npz(bytes, layout)
                                       : unpack_cloud(parse_point_cloud2(bytes).records);
  cloud.format = format;
  return cloud;
}

}  // namespace

PointCloud decode_cloud(std::string_view bytes, std::string_view source,
                        const CloudLayout& layout) {
  try {
    return decode_any(bytes, source, layout);
  } catch (const InputError& error) {
    fail<InputError>("cannot read {}: {}", quote(source), error.what());
  }
}

PointCloud read_cloud(const std::filesystem::path& path, const CloudLayout& layout) {
  return decode_cloud(read_file(path, kMostCloudBytes), path.native(), layout);
}

bool has_cloud_extension(const std::filesystem::path& path) {
  return !format_named(path.extension().native()).empty();
}

std::vector<std::string> split_fields(std::string_view list) {
  std::vector<std::string> names;
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    names.emplace_back(trim(list.substr(start, end - start)));
    start = end + 1;
  }
  return names;
}

const Json& envelope_schema() {
  static const Json schema = parse_json(kEnvelope, "a cloud's schema");
  return schema;
}

CloudEnvelope open_envelope(Json envelope) {
  try {
    settle_fields(envelope, envelope_schema());
  } catch (const InputError& error) {
    fail<InputError>("points: {}", error.what());
  }
  CloudEnvelope opened{file_bytes(envelope["data"], "points.data"), {envelope.value("fmt", "")}};
  for (const Json& names : envelope.value("fields", Json::array())) {
    if (!names.is_string()) fail<InputError>("points: fields must be a list of names");
    for (std::string& name : split_fields(names.get_ref<const std::string&>()))
      opened.layout.fields.push_back(std::move(name));
  }
  return opened;
}

}  // namespace tapetum
