#include "hub/repository.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "hub/folders.h"
#include "hub/names.h"
#include "hub/origin.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> existing_path(std::string_view name) {
  for (const fs::path& path : {fs::path(name), expand_home(trim(name))}) {
    if (is_folder(path) || is_file(path)) return path;
  }
  return std::nullopt;
}

bool has_model_extension(std::string_view name) {
  constexpr std::array<std::string_view, 7> kExtensions = {".safetensors", ".json", ".onnx", ".pt",
                                                           ".pth",         ".bin",  ".ckpt"};
  return std::ranges::count(kExtensions, to_lower(fs::path(name).extension().native())) > 0;
}

/// Keeps a mistyped path from being sent to the hub and reported as a missing model.
void require_hub_id(std::string_view name) {
  if (name.find("://") != std::string_view::npos) {
    fail<ModelError>(
        "{} is not the address of a model's page, such as https://huggingface.co/org/name; to use "
        "a mirror, set HF_ENDPOINT and give the id",
        quote(name));
  }
  if (!is_hub_id(name) || has_model_extension(name)) {
    fail<ModelError>("the file or folder {} does not exist, nor is it a hub id such as org/name",
                     quote(name));
  }
  if (is_folder(name.substr(0, name.find('/'))) && !pinned_commit(name)) {
    fail<ModelError>(
        "the folder {} does not exist; for the hub's model of that name, give hf.co/{}",
        quote(name), name);
  }
}

std::string checked_file_name(std::string_view name, const std::string& repository) {
  if (!stays_inside_folder(name)) {
    fail<ModelError>("{} is not the name of a file inside {}", quote(name), quote(repository));
  }
  return std::string(name);
}

}  // namespace

Repository Repository::open(std::string_view name, const RepositoryOptions& options,
                            const Observer& observer) {
  if (const std::optional<fs::path> path = existing_path(name)) {
    if (!options.revision.empty()) {
      observer.warn(fmt::format("{} is local, so the revision is ignored", quote(name)));
    }
    return Repository(open_local(*path));
  }
  name = trim(name);
  if (const std::optional<HubPage> page = parse_hub_page(name, options.kind)) {
    RepositoryOptions of_page = options;
    if (options.revision.empty()) of_page.revision = page->revision;
    return Repository(open_on_hub(page->id, of_page, observer));
  }
  require_hub_id(name);
  return Repository(open_on_hub(std::string(name), options, observer));
}

const std::string& Repository::name() const { return origin_->identity().name; }

const std::string& Repository::commit() const { return origin_->identity().commit; }

const fs::path& Repository::folder() const { return origin_->identity().folder; }

fs::path Repository::file(std::string_view name) const {
  return origin_->file(checked_file_name(name, this->name()));
}

std::optional<fs::path> Repository::find(std::string_view name) const {
  return origin_->find(checked_file_name(name, this->name()));
}

std::vector<RepositoryFile> Repository::list() const {
  std::vector<RepositoryFile> files = origin_->list();
  std::ranges::sort(files, {}, &RepositoryFile::name);
  return files;
}

}  // namespace tapetum
