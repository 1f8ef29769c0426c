#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// The text files of a YOLO set. All of these throw InputError, naming the file.
namespace tapetum::annotate {

/// Trimmed, whichever way they end.
std::vector<std::string> yolo_lines(const std::filesystem::path& file);

/// Empty if the file names no classes.
std::vector<std::string> yolo_classes_in_yaml(const std::filesystem::path& file);
/// From the folder or the two above it, as labels/train lies below its data.yaml.
std::vector<std::string> yolo_classes_near(const std::filesystem::path& folder);

}  // namespace tapetum::annotate
