#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "media/mask.h"

namespace tapetum {

/// Where a data set is.
struct DatasetLocation {
  /// A COCO file, a folder that holds one, a folder of images and masks, a Parquet file or a hub
  /// id.
  std::string path;
  /// The part to use, where the data set is divided. Empty means its validation split.
  std::string split;
  /// Folders, relative to the data set's, or Parquet columns. Empty means the usual names.
  std::string image_folder;
  std::string mask_folder;
  /// For one on the hub.
  std::string revision;
  std::string subset;
  bool offline = false;
};

struct LabelledObject {
  /// For reports, as in "annotation 82445".
  std::string name;
  std::filesystem::path image;
  /// Its true mask, given the size of the upright image. Throws InputError for a bad label.
  std::function<Mask(Size)> truth;
  /// The box that its annotator drew, if any. Absent for a format without boxes; throws likewise.
  std::function<std::optional<Box>()> box;
  /// The bytes of an image that is no file of its own; `image` then only names it. Throws likewise.
  std::function<std::string()> image_bytes;
};

struct Dataset {
  enum class Format { kCoco, kFolder, kParquet };

  Format format;
  std::vector<LabelledObject> objects;
  /// Regions that hold many objects, which no prompt can mean. They are not among `objects`.
  size_t crowds = 0;
  /// The part that was used; empty if the data set is not divided.
  std::string split;
  /// The commit, for one on the hub.
  std::string revision;
};

/// Lists the objects; no image or mask is read yet. Throws InputError if there are none, or if the
/// data set as a whole is unreadable. A fault in one object shows when its truth is asked for.
Dataset open_dataset(const DatasetLocation& location, const Observer& observer = {});

/// The readers that open_dataset() chooses between, with those of parquet.h.
Dataset read_coco(const std::filesystem::path& file, const std::string& image_folder);
Dataset read_mask_folders(const std::filesystem::path& images, const std::filesystem::path& masks);

/// Each pixel takes the one under its centre.
Mask resize_nearest(const Mask& mask, Size size);

/// A folder's files with one of these lower-case extensions, in any case, sorted. Hidden ones are
/// left out. Throws InputError if it cannot be listed.
std::vector<std::filesystem::path> list_files(const std::filesystem::path& folder,
                                              const std::vector<std::string>& extensions);

}  // namespace tapetum
