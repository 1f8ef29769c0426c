#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/observer.h"
#include "toolchain/annotate/labels.h"

namespace tapetum::annotate {

/// In an output folder, which it also marks as no place to look for photos.
inline constexpr std::string_view kFolderJournal = "annotate.journal";

/// A photo, and what its boxes' file says about it.
struct Photo {
  /// From the folder, with forward slashes.
  std::string name;
  Task task;
  /// For each box, the place of its class.
  std::vector<int> classes;
  /// From a COCO file: each box's record, and those of its crowds, which are no prompts.
  std::vector<Json> annotations;
  std::vector<Json> crowds;
};

/// The photos to label, in the order that they are written.
class PhotoSet {
 public:
  virtual ~PhotoSet() = default;

  const std::vector<std::string>& names() const { return names_; }
  /// COCO's `categories`, and whatever else a source file has beside its images and annotations.
  const Json& heading() const { return heading_; }
  /// Throws InputError if its boxes cannot be read. Any thread may call it.
  virtual Photo photo(size_t index) const;
  /// Its entry among COCO's `images`, which has at least an id.
  virtual Json record(size_t index) const { return {{"id", index + 1}}; }

 protected:
  explicit PhotoSet(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path folder_;
  std::vector<std::string> names_;
  Json heading_;
};

/// The sorted names, from `folder`, of the files under it that have one of these lower-case
/// extensions. Hidden ones, earlier runs' outputs and `except` are left out.
std::vector<std::string> list_tree(const std::filesystem::path& folder,
                                   std::span<const std::string_view> extensions,
                                   const std::filesystem::path& except = {});
std::vector<std::string> list_photos(const std::filesystem::path& folder,
                                     const std::filesystem::path& except);

/// Throws InputError for a name that is not UTF-8.
Json categories_named(const std::vector<std::string>& names, int first_id);

/// These throw InputError for a fault that is not one photo's alone.
std::unique_ptr<PhotoSet> photos_alone(const std::filesystem::path& folder,
                                       std::vector<std::string> names,
                                       const std::vector<std::string>& classes);
std::unique_ptr<PhotoSet> photos_with_coco_boxes(const std::filesystem::path& folder,
                                                 const std::filesystem::path& file,
                                                 const Cancellation* cancellation);
/// `source` is a folder of labels, or a data.yaml.
std::unique_ptr<PhotoSet> photos_with_yolo_boxes(const std::filesystem::path& folder,
                                                 std::vector<std::string> names,
                                                 const std::filesystem::path& source,
                                                 const Observer& observer);

}  // namespace tapetum::annotate
