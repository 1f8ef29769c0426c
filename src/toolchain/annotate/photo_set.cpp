#include "toolchain/annotate/photo_set.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace tapetum::annotate {
namespace {

namespace fs = std::filesystem;

struct TreeWalk {
  void enter(const fs::path& folder, const std::string& prefix) {
    std::error_code error;
    const fs::path real = fs::canonical(folder, error);
    // A link may lead back up the tree.
    if (std::count(ancestors.begin(), ancestors.end(), real) > 0) return;
    ancestors.push_back(real);
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      visit(*entry, prefix);
    }
    if (error) fail<InputError>("cannot list {}: {}", quote(folder.native()), error.message());
    ancestors.pop_back();
  }

  void visit(const fs::directory_entry& entry, const std::string& prefix) {
    const fs::path& path = entry.path();
    const std::string name = path.filename();
    if (name.starts_with('.') || name == "__MACOSX" || name == "lost+found") return;
    std::error_code ignored;
    if (entry.is_directory(ignored)) {
      if (!fs::exists(path / kFolderJournal, ignored)) enter(path, prefix + name + '/');
      return;
    }
    const std::string extension = to_lower(path.extension().native());
    if (std::count(extensions.begin(), extensions.end(), extension) == 0) return;
    if (name == except.filename() && fs::equivalent(path, except, ignored)) return;
    // A pipe would hang the run, but a broken link is worth a complaint.
    if (!entry.is_other(ignored)) names.push_back(prefix + name);
  }

  std::span<const std::string_view> extensions;
  fs::path except;
  std::vector<fs::path> ancestors;
  std::vector<std::string> names;
};

class PhotosAlone final : public PhotoSet {
 public:
  PhotosAlone(const fs::path& folder, std::vector<std::string> names, Json categories)
      : PhotoSet(folder) {
    names_ = std::move(names);
    heading_["categories"] = std::move(categories);
  }
};

}  // namespace

Photo PhotoSet::photo(size_t index) const {
  return {.name = names_[index], .task = {.path = folder_ / names_[index]}};
}

std::vector<std::string> list_tree(const fs::path& folder,
                                   std::span<const std::string_view> extensions,
                                   const fs::path& except) {
  TreeWalk walk{extensions, except};
  walk.enter(folder, "");
  std::sort(walk.names.begin(), walk.names.end());
  return std::move(walk.names);
}

std::vector<std::string> list_photos(const fs::path& folder, const fs::path& except) {
  // The last few cannot be read, but should not go missing without a word.
  constexpr std::array<std::string_view, 12> kExtensions = {".jpg",  ".jpeg", ".jfif", ".png",
                                                            ".webp", ".tif",  ".tiff", ".bmp",
                                                            ".heic", ".heif", ".avif", ".gif"};
  return list_tree(folder, kExtensions, except);
}

Json categories_named(const std::vector<std::string>& names, int first_id) {
  Json categories = Json::array();
  for (const std::string& name : names) {
    if (!is_utf8(name)) {
      fail<InputError>("the class {} is not UTF-8; save its file in that encoding", quote(name));
    }
    categories.push_back({{"id", first_id++}, {"name", name}});
  }
  return categories;
}

std::unique_ptr<PhotoSet> photos_alone(const fs::path& folder, std::vector<std::string> names,
                                       const std::vector<std::string>& classes) {
  return std::make_unique<PhotosAlone>(folder, std::move(names), categories_named(classes, 1));
}

}  // namespace tapetum::annotate
