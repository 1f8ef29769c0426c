#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/safetensors.h"

namespace tapetum {

/// A model's named weights, in one safetensors or PyTorch file or in shards. Failures are
/// ModelErrors.
class Checkpoint {
 public:
  static constexpr std::string_view kWeightsName = "model.safetensors";
  static constexpr std::string_view kIndexName = "model.safetensors.index.json";

  /// Gives the local path of the file with this name, or throws.
  using Locate = std::function<std::filesystem::path(const std::string& name)>;

  /// One file, whose contents tell its format, or an index (*.json) whose shards lie beside it.
  static Checkpoint open(const std::filesystem::path& path);
  /// An index whose shards `locate` provides.
  static Checkpoint open_sharded(const std::filesystem::path& index, const Locate& locate);

  /// The weights among `files`, which has a Repository's find(name) and file(name).
  template <class Files>
  static Checkpoint from(const Files& files) {
    if (const auto weights = files.find(kWeightsName)) return open_whole(*weights);
    if (const auto index = files.find(kIndexName)) {
      return open_sharded(*index, [&](const std::string& name) { return files.file(name); });
    }
    return open_whole(files.file(kWeightsName));  // Lets `files` say why there is none.
  }

  /// The one file, or the index.
  const std::filesystem::path& path() const { return path_; }
  const std::vector<std::shared_ptr<const TensorFile>>& files() const { return files_; }
  /// Sorted by name.
  std::vector<StoredTensor> contents() const;
  bool contains(std::string_view name) const { return file_of_.contains(name); }

  /// In the type that it was stored in, and without a copy. It may outlive the checkpoint.
  Tensor tensor(std::string_view name) const;

  /// Other tensors, such as its own under new names, that messages still blame on its file.
  Checkpoint replaced_by(NamedTensors tensors) const;

 private:
  explicit Checkpoint(std::filesystem::path path) : path_(std::move(path)) {}
  static Checkpoint open_whole(const std::filesystem::path& path);

  std::filesystem::path path_;
  std::vector<std::shared_ptr<const TensorFile>> files_;
  std::map<std::string, size_t, std::less<>> file_of_;
};

}  // namespace tapetum
