#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/number_text.h"
#include "base/text.h"
#include "toolchain/annotate/json_pieces.h"
#include "toolchain/annotate/photo_set.h"
#include "toolchain/annotate/spool.h"
#include "toolchain/datasets/coco_fields.h"

namespace tapetum::annotate {
namespace {

namespace fs = std::filesystem;

std::string file_name_of(const Json& image) {
  std::string name(trim(coco::field(image, "file_name").get_ref<const std::string&>()));
  std::replace(name.begin(), name.end(), '\\', '/');
  return fs::path(name).lexically_normal();
}

/// 0 if it is not given.
int stated_side(const Json& image, const char* key) {
  if (coco::field(image, key).is_null()) return 0;
  const std::string text = coco::id_text(coco::field(image, key));
  if (const auto side = parse_exactly<int>(text)) return *side;
  fail<InputError>("its {} must be a whole number, not {}", key, quote(text));
}

/// The records wait on the disk, as a large set's would take gigabytes of memory.
class CocoBoxes final : public PhotoSet {
 public:
  CocoBoxes(const fs::path& folder, const fs::path& file, const Cancellation* cancellation)
      : PhotoSet(folder), source_(quote(file.native())) {
    const std::array<std::string, 2> lists = {"images", "annotations"};
    heading_ = read_json_in_pieces(file, lists, [&](const std::string& list, const Json& item) {
      throw_if_cancelled(cancellation);
      (list == "images" ? images_ : annotations_).add(item);
    });
    for (const std::string& list : lists) {
      coco::list(heading_, list.c_str(), source_);
      heading_.erase(list);
    }
    categories_ = index_of(coco::list(heading_, "categories", source_), "categories", "name");
    const Places images = index_of(images_, "images", "file_name");
    find_photos();
    sort_annotations(images, cancellation);
  }

  Json record(size_t index) const override { return images_[index]; }

  Photo photo(size_t index) const override {
    Photo photo = PhotoSet::photo(index);
    if (missing_[index]) {
      fail<InputError>("{} lists {}, which is not in {}", source_, quote(photo.name),
                       quote(folder_.native()));
    }
    const Json image = images_[index];
    try {
      const Size size = {stated_side(image, "width"), stated_side(image, "height")};
      if (size.width != 0 || size.height != 0) photo.task.stated_size = size;
      for (const size_t place : annotations_of_[index]) add_annotation(place, image, photo);
    } catch (const InputError& error) {
      fail<InputError>("{} in {}: {}", quote(photo.name), source_, error.what());
    }
    return photo;
  }

 private:
  using Places = std::map<std::string, size_t>;

  /// Each record's place by its id. `needed` is a string that each must have.
  template <class List>
  Places index_of(const List& records, const char* key, const char* needed) const {
    Places places;
    for (size_t place = 0; place < records.size(); ++place) {
      const Json& record = records[place];
      const Json& id = coco::field(record, "id");
      if (id.is_null() || !id.is_primitive() || !coco::field(record, needed).is_string()) {
        fail<InputError>("{}: {}[{}] needs an id and a {}", source_, key, place, needed);
      }
      if (!places.emplace(coco::id_text(id), place).second) {
        fail<InputError>("{} has two {} with the id {}", source_, key, quote(coco::id_text(id)));
      }
    }
    return places;
  }

  void find_photos() {
    if (images_.size() == 0) fail<InputError>("{} lists no images", source_);
    std::map<std::string, int> last_parts;
    for (size_t i = 0; i < images_.size(); ++i) {
      ++last_parts[fs::path(names_.emplace_back(file_name_of(images_[i]))).filename()];
    }
    for (std::string& name : names_) {
      const std::string last = fs::path(name).filename();
      // Files often hold the paths of the machine that made them. Never guess between namesakes.
      std::vector<std::string> tries = {name, "images/" + name};
      if (last_parts[last] == 1) tries.insert(tries.end(), {last, "images/" + last});
      if (name.starts_with('/')) {
        tries.insert(tries.begin(),
                     fs::path(name).lexically_relative(fs::absolute(folder_).lexically_normal()));
      }
      const auto found = std::find_if(tries.begin(), tries.end(), [&](const std::string& relative) {
        std::error_code error;
        return stays_inside_folder(relative) && fs::is_regular_file(folder_ / relative, error);
      });
      missing_.push_back(found == tries.end());
      if (found != tries.end()) name = *found;
    }
    if (std::count(missing_.begin(), missing_.end(), false) == 0) {
      fail<InputError>("{} holds none of the images that {} lists, such as {}",
                       quote(folder_.native()), source_, quote(names_.front()));
    }
  }

  /// One without an id gets its place, from 1.
  Json annotation_at(size_t place) const {
    Json annotation = annotations_[place];
    if (!annotation.is_object()) {
      fail<InputError>("{}: annotations[{}] must be an object", source_, place);
    }
    if (annotation["id"].is_null()) annotation["id"] = place + 1;
    return annotation;
  }

  void sort_annotations(const Places& images, const Cancellation* cancellation) {
    annotations_of_.resize(names_.size());
    std::vector<std::pair<size_t, size_t>> hashed_ids;
    hashed_ids.reserve(annotations_.size());
    for (size_t place = 0; place < annotations_.size(); ++place) {
      throw_if_cancelled(cancellation);
      const Json annotation = annotation_at(place);
      const auto resolve = [&](const char* key, const char* list, const Places& places) {
        const std::string id = coco::id_text(coco::field(annotation, key));
        if (!places.contains(id)) {
          fail<InputError>("{}: annotations[{}] has the {} {}, which none of its {} has", source_,
                           place, key, quote(id), list);
        }
        return places.at(id);
      };
      annotations_of_[resolve("image_id", "images", images)].push_back(place);
      resolve("category_id", "categories", categories_);
      hashed_ids.emplace_back(std::hash<std::string>()(coco::id_text(annotation["id"])), place);
    }
    refuse_repeated_ids(std::move(hashed_ids));
  }

  /// Takes the hash of each annotation's id, with its place.
  void refuse_repeated_ids(std::vector<std::pair<size_t, size_t>> hashed) const {
    const auto id_at = [&](size_t i) {
      return coco::id_text(annotation_at(hashed[i].second)["id"]);
    };
    std::sort(hashed.begin(), hashed.end());
    for (size_t i = 1; i < hashed.size(); ++i) {
      if (hashed[i].first != hashed[i - 1].first || id_at(i) != id_at(i - 1)) continue;
      fail<InputError>(
          "{} has two annotations with the id {}, and readers would drop one; renumber them",
          source_, quote(id_at(i)));
    }
  }

  void add_annotation(size_t place, const Json& image, Photo& photo) const {
    Json annotation = annotation_at(place);
    const size_t category = categories_.at(coco::id_text(annotation["category_id"]));
    // Readers compare ids strictly, so each reference is spelt as its target is.
    annotation["image_id"] = image["id"];
    annotation["category_id"] = heading_["categories"][category]["id"];
    const std::string name = "annotation " + printable(coco::id_text(annotation["id"]));
    if (coco::is_crowd(annotation, source_, name)) return photo.crowds.push_back(annotation);
    const std::optional<Box> box = coco::bbox(annotation);
    if (!box || *box == Box{}) fail<InputError>("{} has no bbox", name);
    if (box->x1 < box->x0 || box->y1 < box->y0) {
      fail<InputError>("the bbox of {} has a negative width or height", name);
    }
    if (box->x1 < 1.5F && box->y1 < 1.5F) {
      fail<InputError>("the bbox of {} looks like fractions of the image; give it in pixels", name);
    }
    photo.task.boxes.push_back(*box);
    photo.classes.push_back(category);
    photo.annotations.push_back(std::move(annotation));
  }

  std::string source_;
  Spool images_;
  Spool annotations_;
  Places categories_;
  std::vector<bool> missing_;
  /// For each image, its annotations' places.
  std::vector<std::vector<size_t>> annotations_of_;
};

}  // namespace

std::unique_ptr<PhotoSet> photos_with_coco_boxes(const fs::path& folder, const fs::path& file,
                                                 const Cancellation* cancellation) {
  return std::make_unique<CocoBoxes>(folder, file, cancellation);
}

}  // namespace tapetum::annotate
