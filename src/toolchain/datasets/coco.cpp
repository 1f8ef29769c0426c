#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "media/rasterise.h"
#include "media/rle.h"
#include "toolchain/datasets/coco_fields.h"
#include "toolchain/datasets/dataset.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

using coco::field;
using coco::id_text;

std::vector<double> numbers(const Json& list, std::string_view what) {
  const auto is_number = [](const Json& item) { return item.is_number(); };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_number)) {
    fail<InputError>("{} must be a list of numbers", what);
  }
  return list.get<std::vector<double>>();
}

std::vector<uint32_t> run_lengths(const Json& counts) {
  if (counts.is_string()) return decompress_rle(trim(counts.get_ref<const std::string&>()));
  std::vector<uint32_t> lengths;
  for (const double count : numbers(counts, "the RLE's counts")) {
    if (count < 0 || count > UINT32_MAX || count != std::floor(count)) {
      fail<InputError>("the RLE has a run of {} pixels", count);
    }
    lengths.push_back(static_cast<uint32_t>(count));
  }
  return lengths;
}

void expect_labelled_size(double width, double height, Size size) {
  if (width == size.width && height == size.height) return;
  fail<InputError>("the labels are for an image of {}x{}, but upright it is {}x{}", width, height,
                   size.width, size.height);
}

Mask draw_segmentation(const Json& segmentation, Size size) {
  if (segmentation.is_object()) {
    const std::vector<double> sides = numbers(field(segmentation, "size"), "the RLE's size");
    if (sides.size() != 2) fail<InputError>("the RLE's size must be [height, width]");
    expect_labelled_size(sides[1], sides[0], size);
    return decode_rle(run_lengths(field(segmentation, "counts")), size);
  }
  if (!segmentation.is_array() && !segmentation.is_null()) {
    fail<InputError>("segmentation must be a list of polygons, or an RLE");
  }
  Mask mask = Mask::blank(size);
  for (const Json& polygon : segmentation) {
    const Mask piece = rasterise_polygon(numbers(polygon, "each polygon of segmentation"), size);
    std::transform(piece.pixels.begin(), piece.pixels.end(), mask.pixels.begin(),
                   mask.pixels.begin(), std::bit_or<>());
  }
  return mask;
}

Mask draw_truth(const Json& annotation, const Json& image, Size size) {
  const Json& width = field(image, "width");
  const Json& height = field(image, "height");
  if (width.is_number() && height.is_number()) {
    expect_labelled_size(width.get<double>(), height.get<double>(), size);
  }
  return draw_segmentation(field(annotation, "segmentation"), size);
}

std::optional<Box> labelled_box(const Json& annotation) {
  const std::optional<Box> box = coco::bbox(annotation);
  // Tools that draw only outlines leave zeros here.
  return box && (box->x1 == box->x0 || box->y1 == box->y0) ? std::nullopt : box;
}

class CocoReader {
 public:
  CocoReader(const fs::path& file, const std::string& image_folder)
      : source_(quote(file.native())),
        document_(std::make_shared<const Json>(read_json_file(file))) {
    const fs::path beside = file.parent_path();
    // COCO's own download has annotations/instances_val2017.json and val2017/.
    const std::string stem = file.stem();
    const std::string split = stem.substr(stem.find('_') + 1);
    folders_ = {beside / "images", beside, beside / ".." / split, beside / ".." / "images" / split};
    if (!image_folder.empty()) folders_ = {beside / image_folder};
  }

  Dataset read() {
    for (const Json& image : coco::list(*document_, "images", source_)) add_image(image);
    Dataset dataset{Dataset::Format::kCoco};
    size_t place = 0;
    for (const Json& annotation : coco::list(*document_, "annotations", source_)) {
      const Json& id = field(annotation, "id");
      const std::string name = id.is_null() ? fmt::format("annotations[{}]", place)
                                            : "annotation " + printable(id_text(id));
      ++place;
      if (coco::is_crowd(annotation, source_, name)) {
        ++dataset.crowds;
      } else {
        dataset.objects.push_back(object_of(annotation, name));
      }
    }
    if (dataset.objects.empty()) fail<InputError>("{} labels no single objects", source_);
    return dataset;
  }

 private:
  struct Entry {
    const Json* record;
    fs::path path;
  };

  /// The first place that holds the file, or else the first that was tried.
  fs::path locate(std::string name) const {
    std::replace(name.begin(), name.end(), '\\', '/');
    std::error_code error;
    for (const fs::path& relative : {fs::path(name), fs::path(name).filename()}) {
      for (const fs::path& folder : folders_) {
        if (fs::exists(folder / relative, error)) return folder / relative;
      }
    }
    return folders_.front() / name;
  }

  void add_image(const Json& image) {
    const Json& id = field(image, "id");
    const Json& name = field(image, "file_name");
    if (id.is_null() || !name.is_string()) {
      fail<InputError>("{}: images[{}] needs an id and a file_name", source_, images_.size());
    }
    const Entry entry{&image, locate(std::string(trim(name.get_ref<const std::string&>())))};
    if (!images_.emplace(id_text(id), entry).second) {
      fail<InputError>("{} has two images with the id {}", source_, quote(id_text(id)));
    }
  }

  LabelledObject object_of(const Json& annotation, const std::string& name) const {
    const std::string id = id_text(field(annotation, "image_id"));
    const auto image = images_.find(id);
    if (image == images_.end()) {
      fail<InputError>("{}: {} has the image_id {}, which no image has", source_, name, quote(id));
    }
    return {name, image->second.path,
            [alive = document_, &annotation, record = image->second.record](Size size) {
              return draw_truth(annotation, *record, size);
            },
            [alive = document_, &annotation] { return labelled_box(annotation); }};
  }

  std::string source_;
  std::shared_ptr<const Json> document_;
  std::vector<fs::path> folders_;
  std::map<std::string, Entry> images_;
};

}  // namespace

namespace coco {

const Json& field(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

const Json& list(const Json& document, const char* key, std::string_view source) {
  const Json& value = field(document, key);
  if (!value.is_array())
    fail<InputError>("{} is not a COCO file: it has no list '{}'", source, key);
  return value;
}

std::string id_text(const Json& id) {
  if (id.is_string()) return std::string(trim(id.get_ref<const std::string&>()));
  return id.is_number_float() ? fmt::format("{}", id.get<double>()) : dump_json(id);
}

bool is_crowd(const Json& annotation, std::string_view source, std::string_view name) {
  const std::string flag = to_lower(id_text(field(annotation, "iscrowd")));
  if (flag == "1" || flag == "true") return true;
  if (flag == "0" || flag == "false" || flag == "null") return false;
  fail<InputError>("{}: iscrowd of {} must be 0 or 1, not {}", source, name, quote(flag));
}

std::optional<Box> bbox(const Json& annotation) {
  const Json& given = field(annotation, "bbox");
  if (given.empty()) return std::nullopt;
  const std::vector<double> box = numbers(given, "bbox");
  const auto is_sane = [](double number) { return std::abs(number) <= kMostImagePixels; };
  if (box.size() != 4 || !std::all_of(box.begin(), box.end(), is_sane)) {
    fail<InputError>("bbox must be [x, y, width, height], in pixels");
  }
  return Box{static_cast<float>(box[0]), static_cast<float>(box[1]),
             static_cast<float>(box[0] + box[2]), static_cast<float>(box[1] + box[3])};
}

}  // namespace coco

Dataset read_coco(const fs::path& file, const std::string& image_folder) {
  return CocoReader(file, image_folder).read();
}

}  // namespace tapetum
