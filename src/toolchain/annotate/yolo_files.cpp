#include "toolchain/annotate/yolo_files.h"

#include <yaml-cpp/yaml.h>

#include <map>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace tapetum::annotate {
namespace {

namespace fs = std::filesystem;

std::string read_yolo_text(const fs::path& file, uint64_t limit) {
  const std::string source = quote(file.native());
  std::string text = decode_text(read_file(file, limit), source);
  if (text.find('\0') != std::string::npos) {
    fail<InputError>("{} holds NUL bytes; save it as UTF-8", source);
  }
  return with_line_feeds(std::move(text));
}

void add_class(std::string_view name, const fs::path& file, std::vector<std::string>& names) {
  if (std::ssize(names) == kMostYoloClasses) {
    fail<InputError>("{} names over {} classes", quote(file.native()), kMostYoloClasses);
  }
  names.emplace_back(name);
}

/// YAML's readers disagree on which of two values counts.
template <class Key>
void refuse_repeated_keys(const YAML::Node& map, const fs::path& file) {
  std::set<Key> seen;
  for (const auto& entry : map) {
    if (seen.insert(entry.first.as<Key>()).second) continue;
    fail<InputError>("{}, line {}: the key {} is given twice; keep one", quote(file.native()),
                     entry.first.Mark().line + 1, quote(entry.first.Scalar()));
  }
}

std::vector<std::string> classes_listed(const YAML::Node& listed, const fs::path& file) {
  std::vector<std::string> names;
  uint64_t bytes = 0;
  const auto add = [&](int64_t number, const YAML::Node& node) {
    if (node.IsNull() || number != std::ssize(names)) {
      fail<InputError>("{} has no name for class {}", quote(file.native()), names.size());
    }
    add_class(node.as<std::string>(), file, names);
    // Aliases can repeat a long name without end.
    bytes += names.back().size();
    if (bytes > kMostSettingsBytes) {
      fail<InputError>("the class names in {} take over {}", quote(file.native()),
                       format_bytes(kMostSettingsBytes));
    }
  };
  if (listed.IsSequence()) {
    for (const YAML::Node& name : listed) add(std::ssize(names), name);
    return names;
  }
  refuse_repeated_keys<int>(listed, file);
  for (const auto& [number, name] : listed.as<std::map<int, YAML::Node>>()) add(number, name);
  return names;
}

std::vector<std::string> classes_in_text(const fs::path& file) {
  std::istringstream stream(read_yolo_text(file, kMostYoloFileBytes));
  std::vector<std::string> names;
  for (std::string line; std::getline(stream, line);) {
    if (!trim(line).empty()) add_class(trim(line), file, names);
  }
  return names;
}

}  // namespace

std::vector<std::string> yolo_lines(const fs::path& file) {
  std::istringstream stream(read_yolo_text(file, kMostYoloFileBytes));
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.emplace_back(trim(line));
  return lines;
}

std::vector<std::string> yolo_classes_in_yaml(const fs::path& file) {
  const std::string text = read_yolo_text(file, kMostSettingsBytes);
  try {
    const YAML::Node document = YAML::Load(text);
    if (document.IsMap()) refuse_repeated_keys<std::string>(document, file);
    if (document["kpt_shape"]) {
      fail<InputError>(
          "{} is of a set with keypoints; keep only each line's first five numbers, and remove "
          "kpt_shape",
          quote(file.native()));
    }
    if (!document["names"]) return {};
    return classes_listed(document["names"], file);
  } catch (const YAML::Exception& error) {
    fail<InputError>("cannot read the class names in {}: {}{}", quote(file.native()),
                     printable(error.what()), blame_pasting(text));
  }
}

std::vector<std::string> yolo_classes_near(const fs::path& folder) {
  std::error_code error;
  for (const fs::path& place : {folder, folder / "..", folder / "../.."}) {
    if (fs::exists(place / "data.yaml", error)) return yolo_classes_in_yaml(place / "data.yaml");
    for (const char* list : {"classes.txt", "obj.names"}) {
      if (fs::exists(place / list, error)) return classes_in_text(place / list);
    }
  }
  return {};
}

}  // namespace tapetum::annotate
