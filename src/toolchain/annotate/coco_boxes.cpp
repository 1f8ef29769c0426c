#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "toolchain/annotate/photo_set.h"
#include "toolchain/datasets/coco_fields.h"

namespace tapetum::annotate {
namespace {

namespace fs = std::filesystem;

/// Enough for the largest public sets' files.
constexpr uint64_t kMostCocoBytes = uint64_t{4} << 30;

std::string file_name_of(const Json& image) {
  std::string name(trim(coco::field(image, "file_name").get_ref<const std::string&>()));
  std::replace(name.begin(), name.end(), '\\', '/');
  return fs::path(name).lexically_normal();
}

/// 0 if it is not given.
int stated_side(const Json& image, const char* key) {
  if (coco::field(image, key).is_null()) return 0;
  const std::string text = coco::id_text(coco::field(image, key));
  int side = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), side);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail<InputError>("its {} must be a whole number, not {}", key, quote(text));
  }
  return side;
}

class CocoBoxes final : public PhotoSet {
 public:
  CocoBoxes(const fs::path& folder, const fs::path& file)
      : PhotoSet(folder),
        source_(quote(file.native())),
        document_(read_json_file(file, kMostCocoBytes)) {
    categories_ = index_of("categories", "name");
    read_images();
    read_annotations();
    for (const auto& member : document_.items()) {
      if (member.key() != "images" && member.key() != "annotations") {
        heading_[member.key()] = member.value();
      }
    }
  }

  Photo photo(size_t index) const override {
    Photo photo = PhotoSet::photo(index);
    if (missing_[index]) {
      fail<InputError>("{} lists {}, which is not in {}", source_, quote(photo.name),
                       quote(folder_.native()));
    }
    photo.record = document_["images"][index];
    try {
      const Size size = {stated_side(photo.record, "width"), stated_side(photo.record, "height")};
      if (size.width != 0 || size.height != 0) photo.task.stated_size = size;
      for (const size_t place : annotations_[index]) add_annotation(place, photo);
    } catch (const InputError& error) {
      fail<InputError>("{} in {}: {}", quote(photo.name), source_, error.what());
    }
    return photo;
  }

 private:
  using Places = std::map<std::string, size_t>;

  /// Each record's place by its id. `needed` is a string that each must have.
  Places index_of(const char* key, const char* needed) const {
    Places places;
    for (const Json& record : coco::list(document_, key, source_)) {
      const Json& id = coco::field(record, "id");
      if (id.is_null() || !id.is_primitive() || !coco::field(record, needed).is_string()) {
        fail<InputError>("{}: {}[{}] needs an id and a {}", source_, key, places.size(), needed);
      }
      if (!places.emplace(coco::id_text(id), places.size()).second) {
        fail<InputError>("{} has two {} with the id {}", source_, key, quote(coco::id_text(id)));
      }
    }
    return places;
  }

  void read_images() {
    images_ = index_of("images", "file_name");
    if (images_.empty()) fail<InputError>("{} lists no images", source_);
    std::map<std::string, int> last_parts;
    for (const Json& image : document_["images"]) {
      ++last_parts[fs::path(file_name_of(image)).filename()];
    }
    bool any_found = false;
    for (const Json& image : document_["images"]) {
      const std::string name = file_name_of(image);
      const std::string last = fs::path(name).filename();
      // Files often hold the paths of the machine that made them. Never guess between namesakes.
      std::vector<std::string> tries = {name, "images/" + name};
      if (last_parts[last] == 1) tries.insert(tries.end(), {last, "images/" + last});
      if (name.starts_with('/'))
        tries.insert(tries.begin(),
                     fs::path(name).lexically_relative(fs::absolute(folder_).lexically_normal()));
      const auto found = std::find_if(tries.begin(), tries.end(), [&](const std::string& relative) {
        std::error_code error;
        return stays_inside_folder(relative) && fs::is_regular_file(folder_ / relative, error);
      });
      any_found = any_found || found != tries.end();
      missing_.push_back(found == tries.end());
      names_.push_back(found == tries.end() ? name : *found);
    }
    if (!any_found) {
      fail<InputError>("{} holds none of the images that {} lists, such as {}",
                       quote(folder_.native()), source_, quote(names_.front()));
    }
  }

  /// Also spells each reference as its target spells its id, since readers compare them strictly.
  void read_annotations() {
    annotations_.resize(names_.size());
    const size_t count = coco::list(document_, "annotations", source_).size();
    std::set<std::string> ids;
    for (size_t place = 0; place < count; ++place) {
      Json& annotation = document_["annotations"][place];
      const auto resolve = [&](const char* key, const char* list, const Places& places) {
        const std::string id = coco::id_text(coco::field(annotation, key));
        if (!places.contains(id)) {
          fail<InputError>("{}: annotations[{}] has the {} {}, which none of its {} has", source_,
                           place, key, quote(id), list);
        }
        annotation[key] = document_[list][places.at(id)]["id"];
        return places.at(id);
      };
      annotations_[resolve("image_id", "images", images_)].push_back(place);
      resolve("category_id", "categories", categories_);
      if (coco::field(annotation, "id").is_null()) annotation["id"] = place + 1;
      if (!ids.insert(coco::id_text(annotation["id"])).second) {
        fail<InputError>(
            "{} has two annotations with the id {}, and readers would drop one; renumber them",
            source_, quote(coco::id_text(annotation["id"])));
      }
    }
  }

  void add_annotation(size_t place, Photo& photo) const {
    const Json& annotation = document_["annotations"][place];
    const std::string name = "annotation " + printable(coco::id_text(annotation["id"]));
    if (coco::is_crowd(annotation, source_, name)) return photo.crowds.push_back(annotation);
    const std::optional<Box> box = coco::bbox(annotation);
    if (!box || *box == Box{}) fail<InputError>("{} has no bbox", name);
    if (box->x1 < box->x0 || box->y1 < box->y0) {
      fail<InputError>("the bbox of {} has a negative width or height", name);
    }
    photo.task.boxes.push_back(*box);
    photo.classes.push_back(categories_.at(coco::id_text(annotation["category_id"])));
    photo.annotations.push_back(annotation);
  }

  std::string source_;
  Json document_;
  Places categories_;
  Places images_;
  std::vector<bool> missing_;
  /// For each image, its annotations' places.
  std::vector<std::vector<size_t>> annotations_;
};

}  // namespace

std::unique_ptr<PhotoSet> photos_with_coco_boxes(const fs::path& folder, const fs::path& file) {
  return std::make_unique<CocoBoxes>(folder, file);
}

}  // namespace tapetum::annotate
