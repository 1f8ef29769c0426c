#include "formats/checkpoint.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/pytorch/archive.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

using TensorsByShard = std::map<std::string, std::vector<std::string>>;

TensorsByShard read_index(const fs::path& path) {
  Json index;
  try {
    index = read_json_file(path);
  } catch (const InputError& error) {
    throw ModelError(error.what());
  }
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !weight_map->is_object() || weight_map->empty()) {
    fail<ModelError>("{} is not an index of shards: it needs a \"weight_map\" that lists tensors",
                     quote(path.native()));
  }
  TensorsByShard shards;
  for (const auto& [tensor, shard] : weight_map->get_ref<const Json::object_t&>()) {
    if (!shard.is_string() || !stays_inside_folder(shard.get_ref<const std::string&>())) {
      fail<ModelError>("{} puts the tensor {} in {}, which is not a file in the model's folder",
                       quote(path.native()), quote(tensor),
                       quote(shard.is_string() ? shard.get<std::string>() : dump_json(shard)));
    }
    shards[shard.get<std::string>()].push_back(tensor);
  }
  return shards;
}

class Replacement final : public TensorFile {
 public:
  Replacement(std::shared_ptr<const TensorFile> original, NamedTensors tensors)
      : original_(std::move(original)), tensors_(std::move(tensors)) {}

  std::string_view format() const override { return original_->format(); }
  const fs::path& path() const override { return original_->path(); }
  const Metadata& metadata() const override { return original_->metadata(); }
  bool contains(std::string_view name) const override { return tensors_.contains(name); }
  Tensor tensor(std::string_view name) const override { return tensors_.at(std::string(name)); }

  std::vector<StoredTensor> contents() const override {
    std::vector<StoredTensor> listed;
    for (const auto& [name, held] : tensors_) {
      listed.push_back({name, std::string(name_of(held.dtype())), held.shape(), held.byte_size()});
    }
    return listed;
  }

 private:
  std::shared_ptr<const TensorFile> original_;
  NamedTensors tensors_;
};

std::shared_ptr<const TensorFile> open_tensor_file(const fs::path& path) {
  if (is_pytorch_file(path)) return open_pytorch_archive(path);
  return std::make_shared<const SafetensorsFile>(path);
}

}  // namespace

Checkpoint Checkpoint::open(const fs::path& path) {
  if (to_lower(path.extension().native()) != ".json") return open_whole(path);
  return open_sharded(path, [&](const std::string& name) { return path.parent_path() / name; });
}

Checkpoint Checkpoint::open_whole(const fs::path& path) {
  Checkpoint checkpoint(path);
  for (StoredTensor& tensor : checkpoint.files_.emplace_back(open_tensor_file(path))->contents()) {
    checkpoint.file_of_.emplace(std::move(tensor.name), 0);
  }
  return checkpoint;
}

Checkpoint Checkpoint::open_sharded(const fs::path& index, const Locate& locate) {
  Checkpoint checkpoint(index);
  for (const auto& [shard, tensors] : read_index(index)) {
    const TensorFile& file = *checkpoint.files_.emplace_back(open_tensor_file(locate(shard)));
    for (const std::string& name : tensors) {
      if (!file.contains(name)) {
        fail<ModelError>(
            "{} lacks the tensor {}, which the index promises; take the index and all shards from "
            "the same version of the model",
            quote(file.path().native()), quote(name));
      }
      checkpoint.file_of_.emplace(name, checkpoint.files_.size() - 1);
    }
  }
  return checkpoint;
}

std::vector<StoredTensor> Checkpoint::contents() const {
  std::vector<StoredTensor> contents;
  for (size_t i = 0; i < files_.size(); ++i) {
    for (StoredTensor& tensor : files_[i]->contents()) {
      const auto listed = file_of_.find(tensor.name);
      if (listed != file_of_.end() && listed->second == i) contents.push_back(std::move(tensor));
    }
  }
  std::ranges::sort(contents, {}, &StoredTensor::name);
  return contents;
}

Checkpoint Checkpoint::replaced_by(NamedTensors tensors) const {
  Checkpoint checkpoint(path_);
  for (const auto& [name, tensor] : tensors) checkpoint.file_of_.emplace(name, 0);
  checkpoint.files_.push_back(
      std::make_shared<const Replacement>(files_.at(0), std::move(tensors)));
  return checkpoint;
}

Tensor Checkpoint::tensor(std::string_view name) const {
  const auto found = file_of_.find(name);
  if (found == file_of_.end()) {
    fail<ModelError>("{} has no tensor {}; check that the weights and config.json belong together",
                     quote(path_.native()), quote(name));
  }
  return files_[found->second]->tensor(name);
}

}  // namespace tapetum
