#include <lzf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <map>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "media/clouds/cloud_files.h"
#include "media/clouds/text_rows.h"

namespace tapetum {
namespace {
namespace pcd {

using cloud_text::count_in;
using Words = std::vector<std::string_view>;

constexpr std::array<std::string_view, 11> kKeys = {"version", "fields", "columns",  "size",
                                                    "type",    "count",  "width",    "height",
                                                    "points",  "data",   "viewpoint"};
constexpr auto kTypes = std::to_array<std::pair<std::string_view, DType>>({
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
    {"f2", DType::kFloat16},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUInt8},
    {"u2", DType::kUInt16},
    {"u4", DType::kUInt32},
    {"u8", DType::kUInt64},
});

struct Field {
  std::string_view name;
  DType dtype;
  int64_t count;

  bool is_padding() const { return name == "_" || count == 0; }
  int64_t bytes() const { return count * static_cast<int64_t>(size_of(dtype)); }
};

struct Header {
  std::vector<Field> fields;
  int64_t points = 0;
  std::string encoding;
};

DType type_of(std::string_view name, std::string_view kind, std::string_view size) {
  const std::string code = to_lower(kind) + std::string(size);
  for (const auto& [known, dtype] : kTypes) {
    if (code == known) return dtype;
  }
  fail<InputError>("the field {} has TYPE {} and SIZE {}, which is no kind of number", quote(name),
                   quote(kind), quote(size));
}

std::map<std::string, Words> take_entries(std::string_view& bytes) {
  std::map<std::string, Words> entries;
  while (!entries.contains("data")) {
    if (bytes.empty()) fail<InputError>("its header has no DATA line; it is cut off");
    const Words words = cloud_text::take_line(bytes);
    if (words.empty() || words[0].starts_with('#')) continue;
    const std::string key = to_lower(words[0]);
    if (std::find(kKeys.begin(), kKeys.end(), key) == kKeys.end()) {
      fail<InputError>("its header has a line that starts with {}, which is not PCD",
                       quote(words[0]));
    }
    if (words.size() < 2) fail<InputError>("{} has no value", words[0]);
    if (!entries.try_emplace(key == "columns" ? "fields" : key, words.begin() + 1, words.end())
             .second)
      fail<InputError>("its header has two {} lines", words[0]);
  }
  return entries;
}

Header take_header(std::string_view& bytes) {
  const auto entries = take_entries(bytes);
  if (!entries.contains("fields")) fail<InputError>("its header has no FIELDS line");
  const Words& names = entries.at("fields");
  const auto for_each_field = [&](const char* key, std::string_view usual) {
    const auto found = entries.find(to_lower(key));
    if (found == entries.end()) return Words(names.size(), usual);
    if (found->second.size() == names.size()) return found->second;
    fail<InputError>("FIELDS has {} entries, but {} has {}", names.size(), key,
                     found->second.size());
  };
  const Words sizes = for_each_field("SIZE", "4");
  const Words kinds = for_each_field("TYPE", "F");
  const Words counts = for_each_field("COUNT", "1");
  Header header{.encoding = to_lower(entries.at("data")[0])};
  int64_t record = 0;
  for (size_t i = 0; i < names.size(); ++i) {
    header.fields.push_back(
        {names[i], type_of(names[i], kinds[i], sizes[i]), count_in(counts[i], "COUNT")});
    record += header.fields.back().bytes();
  }
  if (record > kLongestCloudRecord) {
    fail<InputError>("each point takes {} bytes, and the limit is {}", record,
                     format_bytes(kLongestCloudRecord));
  }

  const auto number = [&](const char* key, int64_t usual) {
    const auto found = entries.find(to_lower(key));
    return found == entries.end() ? usual : count_in(found->second[0], key);
  };
  if (!entries.contains("points") && !entries.contains("width")) {
    fail<InputError>("its header has neither POINTS nor WIDTH");
  }
  const int64_t gridded = number("WIDTH", number("POINTS", 0)) * number("HEIGHT", 1);
  header.points = number("POINTS", gridded);
  check_point_count(header.points);
  if (header.points != gridded) {
    fail<InputError>("POINTS is {}, but WIDTH times HEIGHT is {}", header.points, gridded);
  }
  return header;
}

PointRecords layout_of(const std::vector<Field>& fields, int64_t points) {
  PointRecords records{.width = points};
  for (const Field& field : fields) {
    if (!field.is_padding())
      records.fields.push_back({std::string(field.name), records.point_step, field.dtype});
    records.point_step += field.bytes();
  }
  return records;
}

PointCloud read_ascii(Header header, std::string_view body) {
  const auto numbers_in = [](const std::vector<Field>& fields) {
    return layout_of(fields, 0).point_step / int64_t{sizeof(float)};
  };
  for (Field& field : header.fields) field.dtype = DType::kFloat32;
  // Some writers leave padding out of the text, and some do not.
  std::string_view first = body;
  if (std::any_of(header.fields.begin(), header.fields.end(), std::mem_fn(&Field::is_padding)) &&
      std::ssize(cloud_text::take_line(first)) != numbers_in(header.fields)) {
    std::erase_if(header.fields, std::mem_fn(&Field::is_padding));
  }
  PointCloud cloud = cloud_text::take_points(body, header.points, numbers_in(header.fields),
                                             layout_of(header.fields, 0).fields);
  if (!trim(body).empty()) fail<InputError>("it goes on after its {} POINTS", header.points);
  return cloud;
}

/// The payload holds each field for all the points, and then the next field.
PointCloud read_compressed(Header header, std::string_view body) {
  if (header.points == 0) return unpack_cloud(layout_of(header.fields, 0));
  std::array<uint32_t, 2> sizes{};
  if (body.size() < sizeof sizes) fail<InputError>("it ends with its header; it is cut off");
  std::memcpy(sizes.data(), body.data(), sizeof sizes);
  const auto [packed, unpacked] = sizes;
  body.remove_prefix(sizeof sizes);
  const auto needed = [&] { return layout_of(header.fields, 0).point_step * header.points; };
  if (unpacked != needed()) std::erase_if(header.fields, std::mem_fn(&Field::is_padding));
  if (unpacked != needed()) {
    fail<InputError>("its points take {} bytes, but it unpacks to {}", needed(), unpacked);
  }
  if (packed > body.size())
    fail<InputError>("it has {} of {} bytes; it is cut off", body.size(), packed);
  if (unpacked > kMostCloudBytes) {
    fail<InputError>("it unpacks to over {}", format_bytes(kMostCloudBytes));
  }
  // Three bytes of LZF stand for at most 264.
  if (unpacked / 88 > packed) {
    fail<InputError>("{} bytes cannot be unpacked to {}", packed, unpacked);
  }
  std::string columns(unpacked, '\0');
  const bool is_lzf =
      packed > 0 && lzf_decompress(body.data(), packed, columns.data(), unpacked) == unpacked;
  if (!is_lzf && packed != unpacked) fail<InputError>("its compressed points are damaged");
  if (!is_lzf) columns = body.substr(0, unpacked);

  PointRecords records = layout_of(header.fields, header.points);
  std::string rows(unpacked, '\0');
  int64_t offset = 0;
  for (const Field& field : header.fields) {
    const int64_t size = field.bytes();
    for (int64_t point = 0; size > 0 && point < header.points; ++point) {
      std::copy_n(columns.data() + offset * header.points + point * size, size,
                  rows.data() + point * records.point_step + offset);
    }
    offset += size;
  }
  records.data = rows;
  PointCloud cloud = unpack_cloud(records);
  if (!is_lzf) cloud.warnings.emplace_back("its points are not compressed, as its header claims");
  return cloud;
}

}  // namespace pcd
}  // namespace

bool looks_like_pcd(std::string_view bytes) {
  const std::string start = to_lower(bytes.substr(0, 4096));
  std::string_view text = trim(start);
  while (text.starts_with('#')) text = trim(text.substr(std::min(text.find('\n'), text.size())));
  return text.starts_with("version") || text.starts_with("fields") || text.starts_with("columns");
}

PointCloud decode_pcd(std::string_view bytes) {
  const pcd::Header header = pcd::take_header(bytes);
  PointCloud cloud;
  if (header.encoding == "ascii") {
    cloud = pcd::read_ascii(header, bytes);
  } else if (header.encoding == "binary") {
    PointRecords records = pcd::layout_of(header.fields, header.points);
    records.data = bytes;
    cloud = unpack_cloud(records);
  } else if (header.encoding == "binary_compressed") {
    cloud = pcd::read_compressed(header, bytes);
  } else {
    fail<InputError>("DATA is {}, not ascii, binary or binary_compressed", quote(header.encoding));
  }
  cloud.format = fmt::format("pcd ({})", header.encoding);
  return cloud;
}

std::string encode_pcd(std::span<const CloudColumn> columns) {
  std::string names, sizes, kinds, counts;
  for (const auto& [name, values] : columns) {
    const DType dtype = values.dtype();
    names += " " + name;
    sizes += fmt::format(" {}", size_of(dtype));
    kinds += is_floating(dtype) ? " F" : name_of(dtype).starts_with('i') ? " I" : " U";
    counts += " 1";
  }
  std::string bytes = fmt::format(
      "# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\nFIELDS{0}\nSIZE{1}\nTYPE{2}\n"
      "COUNT{3}\nWIDTH {4}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {4}\nDATA binary\n",
      names, sizes, kinds, counts, columns[0].values.count());
  append_records(columns, bytes);
  return bytes;
}

}  // namespace tapetum
