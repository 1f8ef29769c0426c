#include "toolchain/datasets/dataset.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "hub/folders.h"
#include "hub/names.h"
#include "toolchain/datasets/parquet.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr const char* kAccepted =
    "--dataset takes a COCO .json file, a folder that holds images/ and masks/, a .parquet file or "
    "a hub id";

/// The first of `names` that is a folder in `parent`; empty if none is.
std::string first_folder(const fs::path& parent, const Names& names) {
  std::error_code error;
  const auto found = std::find_if(names.begin(), names.end(), [&](const std::string& name) {
    return fs::is_directory(parent / name, error);
  });
  return found == names.end() ? "" : *found;
}

Names chosen_or(const std::string& chosen, Names usual) {
  return chosen.empty() ? std::move(usual) : Names{chosen};
}

Dataset open_undivided(const fs::path& root, const DatasetLocation& location, const Names& splits) {
  const Names image_names = chosen_or(location.image_folder, {"images", "image", "JPEGImages"});
  const Names mask_names =
      chosen_or(location.mask_folder, {"masks", "mask", "annotations", "labels"});
  const std::string images = first_folder(root, image_names);
  const std::string masks = first_folder(root, mask_names);
  const std::vector<fs::path> files = list_files(root, {".json"});
  const bool has_masks = !images.empty() && !masks.empty();
  if (has_masks) {
    const std::string split = first_folder(root / images, splits);
    Dataset dataset = read_mask_folders(root / images / split, root / masks / split);
    dataset.split = split;
    return dataset;
  }
  if (files.size() == 1 && location.mask_folder.empty()) {
    return read_coco(files.front(), location.image_folder);
  }
  fail<InputError>(
      "{} has no folder {}{}; {}; --column input_column=NAME and mask_column=NAME "
      "name other folders, and --split a part",
      quote(root.native()), quote((images.empty() ? image_names : mask_names).front()),
      files.size() > 1 ? " and several .json files" : "", kAccepted);
}

Dataset open_folder(const DatasetLocation& location) {
  const Names splits = chosen_or(location.split, {"validation", "val", "valid"});
  const std::string split = first_folder(location.path, splits);
  if (split.empty()) return open_undivided(location.path, location, splits);
  Dataset dataset = open_undivided(fs::path(location.path) / split, location, {});
  dataset.split = split;
  return dataset;
}

bool is_parquet_name(const std::string& path) { return to_lower(path).ends_with(".parquet"); }

/// A slip in a local path should make no request.
bool names_hub_dataset(const std::string& name) {
  if (parse_hub_page(name, RepositoryKind::kDataset)) return true;
  return is_hub_id(name) && !is_folder(name.substr(0, name.find('/'))) &&
         !to_lower(name).ends_with(".json") && !is_parquet_name(name);
}

}  // namespace

Dataset open_dataset(const DatasetLocation& location, const Observer& observer) {
  if (location.path.empty()) fail<InputError>("say which data set to use: {}", kAccepted);
  std::error_code error;
  const fs::file_status status = fs::status(location.path, error);
  if (!fs::exists(status)) {
    if (names_hub_dataset(location.path)) return read_hub_dataset(location, observer);
    fail<InputError>("cannot read {}: {}; {}", quote(location.path), error.message(), kAccepted);
  }
  if (is_parquet_name(location.path)) return read_parquet_file(location);
  return fs::is_directory(status) ? open_folder(location)
                                  : read_coco(location.path, location.image_folder);
}

std::vector<fs::path> list_files(const fs::path& folder, const Names& extensions) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const fs::path& path = entry->path();
    const std::string extension = to_lower(path.extension().native());
    if (!path.filename().native().starts_with('.') &&
        std::find(extensions.begin(), extensions.end(), extension) != extensions.end()) {
      files.push_back(path);
    }
  }
  if (error) fail<InputError>("cannot list {}: {}", quote(folder.native()), error.message());
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace tapetum
