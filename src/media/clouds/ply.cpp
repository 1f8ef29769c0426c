#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "media/clouds/cloud_files.h"
#include "media/clouds/text_rows.h"

namespace tapetum {
namespace {
namespace ply {

struct Type {
  std::string_view name;
  DType dtype;
};

constexpr std::array<Type, 8> kTypes = {{{"char", DType::kInt8},
                                         {"uchar", DType::kUInt8},
                                         {"short", DType::kInt16},
                                         {"ushort", DType::kUInt16},
                                         {"int", DType::kInt32},
                                         {"uint", DType::kUInt32},
                                         {"float", DType::kFloat32},
                                         {"double", DType::kFloat64}}};

DType type_named(std::string_view word) {
  for (const auto& [name, dtype] : kTypes) {
    if (word == name || word == name_of(dtype)) return dtype;
  }
  fail<InputError>("a property has the unknown type {}", quote(word));
}

struct Element {
  std::string_view name;
  PointRecords layout;
  bool has_list = false;
};

struct Header {
  std::string_view encoding;
  std::vector<Element> elements;
};

Header take_header(std::string_view& bytes) {
  if (!looks_like_ply(bytes)) fail<InputError>("it does not start with 'ply'");
  cloud_text::take_line(bytes);
  Header header;
  while (!bytes.empty()) {
    const auto words = cloud_text::take_line(bytes);
    if (words.empty() || words[0] == "comment" || words[0] == "obj_info") continue;
    if (words[0] == "end_header") return header;
    if (words[0] == "format" && words.size() > 1) {
      header.encoding = words[1];
    } else if (words[0] == "element" && words.size() == 3) {
      header.elements.push_back(
          {words[1], {.width = cloud_text::count_in(words[2], "an element")}});
    } else if (words[0] == "property" && words.size() >= 3 && !header.elements.empty()) {
      Element& element = header.elements.back();
      element.has_list |= words[1] == "list";
      if (words[1] == "list") continue;
      const DType stored = type_named(words[1]);
      const DType dtype = header.encoding == "ascii" ? DType::kFloat32 : stored;
      element.layout.fields.push_back({std::string(words[2]), element.layout.point_step, dtype});
      element.layout.point_step += static_cast<int64_t>(size_of(dtype));
    } else {
      fail<InputError>("its header has a damaged line that starts with {}", quote(words[0]));
    }
  }
  fail<InputError>("its header has no end_header line; it is cut off");
}

PointCloud read_vertices(const Header& header, std::string_view body) {
  const bool is_text = header.encoding == "ascii";
  for (const auto& [name, layout, has_list] : header.elements) {
    if (has_list && layout.width > 0 && (name == "vertex" || !is_text)) {
      fail<InputError>("the element {} has a list, which may only follow the vertices",
                       quote(name));
    }
    if (name == "vertex" && is_text) {
      PointCloud cloud =
          cloud_text::take_points(body, layout.width, std::ssize(layout.fields), layout.fields);
      if (header.elements.back().name == name && !trim(body).empty()) {
        cloud.warnings.push_back(
            fmt::format("it goes on after the {} vertices that its header promises", layout.width));
      }
      return cloud;
    }
    if (name == "vertex") {
      PointRecords records = layout;
      records.data = body;
      records.big_endian = header.encoding == "binary_big_endian";
      return unpack_cloud(records);
    }
    if (!is_text)
      body.remove_prefix(std::min<size_t>(layout.width * layout.point_step, body.size()));
    for (int64_t i = 0; is_text && i < layout.width && !body.empty(); ++i)
      cloud_text::take_line(body);
  }
  fail<InputError>("it has no element named vertex");
}

}  // namespace ply
}  // namespace

bool looks_like_ply(std::string_view bytes) {
  return bytes.starts_with("ply") && bytes.size() > 3 && trim(bytes.substr(3, 1)).empty();
}

PointCloud decode_ply(std::string_view bytes) {
  const ply::Header header = ply::take_header(bytes);
  if (header.encoding != "ascii" && header.encoding != "binary_little_endian" &&
      header.encoding != "binary_big_endian") {
    fail<InputError>("its format is {}, not ascii, binary_little_endian or binary_big_endian",
                     quote(header.encoding));
  }
  PointCloud cloud = ply::read_vertices(header, bytes);
  cloud.format = fmt::format("ply ({})", header.encoding);
  return cloud;
}

std::string encode_ply(std::span<const CloudColumn> columns) {
  std::string bytes = fmt::format("ply\nformat binary_little_endian 1.0\nelement vertex {}\n",
                                  columns[0].values.count());
  for (const CloudColumn& column : columns) {
    const auto* type =
        std::find_if(ply::kTypes.begin(), ply::kTypes.end(),
                     [&](const ply::Type& one) { return one.dtype == column.values.dtype(); });
    if (type == ply::kTypes.end()) fail<Error>("PLY cannot hold {}", describe(column.values));
    bytes += fmt::format("property {} {}\n", type->name, column.name);
  }
  bytes += "end_header\n";
  append_records(columns, bytes);
  return bytes;
}

}  // namespace tapetum
