#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

/// Where ONNX Runtime and its plug-in providers are installed. Nothing is loaded here.
namespace tapetum::ort {

struct Libraries {
  /// Empty if none was found.
  std::filesystem::path runtime;
  /// By their words for --ep.
  std::map<std::string, std::filesystem::path> plugins;
};

/// Looks in the files and folders that TAPETUM_ONNXRUNTIME lists, if it is set, and otherwise among
/// the packages of the Python in use.
Libraries find_libraries();

/// For a Python that hosts us to say where its packages are; otherwise they are guessed.
void set_package_folders(std::vector<std::filesystem::path> folders);

}  // namespace tapetum::ort
