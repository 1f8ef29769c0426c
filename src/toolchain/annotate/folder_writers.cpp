// The formats that are a folder of files: YOLO's segmentation labels, and PNG masks.

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "media/encode.h"
#include "media/render.h"
#include "toolchain/annotate/writers.h"

namespace tapetum::annotate {
namespace {

namespace fs = std::filesystem;

/// Ultralytics swaps the last folder called images for labels, so only ours may have that name.
std::string yolo_name(const std::string& name) {
  fs::path kept;
  for (const fs::path& part : fs::path(name)) {
    if (part != "images") kept /= part;
  }
  return kept;
}

/// The key in data.yaml for a folder such as train2017 or valid. Empty if it is no split.
std::string split_of(std::string_view folder) {
  std::string word = to_lower(folder.substr(0, folder.find_last_not_of("0123456789-_") + 1));
  if (word == "train" || word == "test") return word;
  return word == "val" || word == "valid" || word == "validation" ? "val" : "";
}

std::string with_extension(const std::string& name, const char* extension) {
  return fs::path(name).replace_extension(extension);
}

template <class Rename>
void refuse_namesakes(const WriterContext& context, const Rename& file_for) {
  const std::vector<std::string>& names = context.photos.names();
  std::unordered_map<std::string, size_t> owners;
  for (size_t i = 0; i < context.count; ++i) {
    const auto [owner, is_new] = owners.emplace(file_for(names[i]), i);
    if (is_new) continue;
    fail<InputError>("the labels of {} and {} would both be {}; rename one, or use --format coco",
                     quote(names[owner->second]), quote(names[i]), quote(owner->first));
  }
}

class YoloWriter final : public Writer {
 public:
  explicit YoloWriter(const WriterContext& context) : context_(context) {
    refuse_namesakes(context, label_file);
  }

  void add(size_t /*index*/, const Photo& photo, const PhotoLabels& labels) override {
    std::string text;
    for (const Label& label : labels.labels) {
      const std::vector<int> path = single_polygon_of(label, labels.size);
      if (path.empty()) continue;
      text += std::to_string(label.category);
      for (size_t i = 0; i < path.size(); ++i) {
        const double side = i % 2 == 0 ? labels.size.width : labels.size.height;
        text += fmt::format(" {:.6f}", path[i] / side);
      }
      text += '\n';
    }
    const std::string name = yolo_name(photo.name);
    context_.output.write(text, label_file(photo.name));
    context_.output.link(photo.task.path, "images/" + name);
    const std::string folder = name.substr(0, name.find('/'));
    if (const std::string split = split_of(folder); !split.empty()) {
      splits_[split].insert("images/" + folder);
    }
  }

  void finish() override {
    if (!splits_.contains("train")) splits_ = {{"train", std::set<std::string>{"images"}}};
    // Ultralytics needs one.
    splits_.try_emplace("val", splits_.at("train"));
    std::string text;
    for (const auto& [split, folders] : splits_) {
      const std::string list = join(std::vector<std::string>(folders.begin(), folders.end()));
      text += fmt::format("{}: {}\n", split, folders.size() == 1 ? list : "[" + list + "]");
    }
    text += "names:\n";
    int number = 0;
    for (const Json& category : context_.photos.heading()["categories"]) {
      // A JSON string is a YAML string too.
      text += fmt::format("  {}: {}\n", number++, dump_json(category["name"]));
    }
    context_.output.write(text, "data.yaml");
  }

 private:
  static std::string label_file(const std::string& name) {
    return "labels/" + with_extension(yolo_name(name), ".txt");
  }

  WriterContext context_;
  std::map<std::string, std::set<std::string>> splits_;
};

/// A picture for each object, and a line of masks.jsonl for each photo.
class InstanceMaskWriter final : public Writer {
 public:
  explicit InstanceMaskWriter(const WriterContext& context) : context_(context) {
    refuse_namesakes(context, [](const std::string& name) { return name; });
  }

  void add(size_t /*index*/, const Photo& photo, const PhotoLabels& labels) override {
    Json masks = Json::array();
    for (const Label& label : labels.labels) {
      const std::string file = fmt::format("masks/{}/{}.png", photo.name, masks.size() + 1);
      context_.output.write(
          encode_image(render_mask(whole_mask(label, labels.size)), ImageFormat::kPng), file);
      Json mask = {{"file", file},
                   {"class", context_.category(label)["name"]},
                   {"score", label.score},
                   {"area", label.area}};
      if (!photo.annotations.empty()) mask["id"] = photo.annotations[masks.size()]["id"];
      masks.push_back(std::move(mask));
    }
    const Json line = {{"image", photo.name},
                       {"width", labels.size.width},
                       {"height", labels.size.height},
                       {"masks", std::move(masks)}};
    context_.output.write(dump_json(line) + '\n', "masks.jsonl");
  }

 private:
  WriterContext context_;
};

/// A picture of class numbers for each photo. Smaller objects lie over larger ones.
class ClassMapWriter final : public Writer {
 public:
  explicit ClassMapWriter(const WriterContext& context) : context_(context) {
    refuse_namesakes(context, map_file);
    if (const size_t count = context.photos.heading()["categories"].size(); count > UINT8_MAX) {
      fail<InputError>("a picture can number 255 classes, not {}; use --mask-format instances",
                       count);
    }
  }

  void add(size_t /*index*/, const Photo& photo, const PhotoLabels& labels) override {
    std::vector<Label> by_size = labels.labels;
    std::stable_sort(by_size.begin(), by_size.end(),
                     [](const Label& left, const Label& right) { return left.area > right.area; });
    Image map = Image::blank(labels.size, 1);
    for (const Label& label : by_size) {
      const Mask mask = boxed_mask(label, labels.size);
      for (int y = 0; y < mask.height; ++y) {
        uint8_t* row = map.row(label.box.top + y) + label.box.left;
        for (int x = 0; x < mask.width; ++x)
          row[x] = mask.row(y)[x] != 0 ? label.category + 1 : row[x];
      }
    }
    context_.output.write(encode_image(map, ImageFormat::kPng), map_file(photo.name));
  }

  void finish() override {
    Json names = Json::array({"background"});
    for (const Json& category : context_.photos.heading()["categories"]) {
      names.push_back(category["name"]);
    }
    context_.output.write(dump_json(names) + '\n', "classes.json");
  }

 private:
  static std::string map_file(const std::string& name) {
    return "masks/" + with_extension(name, ".png");
  }

  WriterContext context_;
};

}  // namespace

std::unique_ptr<Writer> yolo_writer(const WriterContext& context) {
  return std::make_unique<YoloWriter>(context);
}

std::unique_ptr<Writer> png_writer(const WriterContext& context) {
  if (context.options.class_map) return std::make_unique<ClassMapWriter>(context);
  return std::make_unique<InstanceMaskWriter>(context);
}

}  // namespace tapetum::annotate
