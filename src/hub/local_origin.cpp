#include <fnmatch.h>

#include "base/error.h"
#include "base/text.h"
#include "hub/folders.h"
#include "hub/names.h"
#include "hub/origin.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

class LocalOrigin final : public Origin {
 public:
  /// `weights`, unless empty, stands in for model.safetensors.
  LocalOrigin(const fs::path& folder, fs::path weights)
      : identity_{.name = folder, .folder = folder}, weights_(std::move(weights)) {}

  const Identity& identity() const override { return identity_; }

  fs::path file(const std::string& name) override {
    if (std::optional<fs::path> path = find(name)) return *path;
    const fs::path path = identity_.folder / name;
    std::error_code error;
    if (fs::is_symlink(path, error)) {
      fail<ModelError>("{} is a link to a file that is missing; copy the model with `cp -rL`",
                       quote(path.native()));
    }
    if (error == std::errc::permission_denied) {
      fail<ModelError>("cannot read {}: {}", quote(path.native()), error.message());
    }
    fail<ModelError>("the folder {} has no file {}; it should hold the model as the hub does",
                     quote(identity_.name), quote(name));
  }

  std::optional<fs::path> find(const std::string& name) override {
    if (name == "model.safetensors" && !weights_.empty()) return weights_;
    fs::path path = identity_.folder / name;
    return is_file(path) ? std::optional(std::move(path)) : std::nullopt;
  }

  std::vector<RepositoryFile> list() override { return list_folder(identity_.folder); }

 private:
  Identity identity_;
  fs::path weights_;
};

}  // namespace

std::shared_ptr<Origin> open_local(const fs::path& path) {
  if (is_folder(path)) return std::make_shared<LocalOrigin>(path, fs::path());

  // Links stay unresolved: a file in a snapshot belongs with its neighbours, not with the blobs.
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const std::string name = to_lower(path.filename().native());
  const bool is_shard = fnmatch("*-[0-9]*-of-[0-9]*.safetensors", name.c_str(), 0) == 0;
  if (is_shard || name == "config.json" || name == "model.safetensors.index.json") {
    return std::make_shared<LocalOrigin>(folder, fs::path());
  }
  if (is_weights_name(name)) return std::make_shared<LocalOrigin>(folder, path);
  fail<ModelError>(
      "{} is not a model; name a folder, or the config.json, .safetensors or .pt file in it",
      quote(path.native()));
}

}  // namespace tapetum
