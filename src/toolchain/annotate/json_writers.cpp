// The formats that are one JSON file: COCO, and Label Studio's tasks.

#include <cctype>

#include "base/error.h"
#include "media/brush.h"
#include "toolchain/annotate/writers.h"

namespace tapetum::annotate {
namespace {

/// pycocotools reads files in the system's encoding, so only ASCII is safe.
std::string ascii_json(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

/// Puts each item of a list on a line of its own.
class ListText {
 public:
  std::string next(const Json& item) {
    return (std::exchange(started_, true) ? ",\n" : "\n") + ascii_json(item);
  }

 private:
  bool started_ = false;
};

class CocoWriter final : public Writer {
 public:
  explicit CocoWriter(const WriterContext& context) : context_(context) {}

  void add(size_t index, const Photo& photo, const PhotoLabels& labels) override {
    std::string text = opening();
    const Json id = context_.photos.record(index)["id"];
    for (size_t i = 0; i < labels.labels.size(); ++i) {
      const Label& label = labels.labels[i];
      const Region& box = label.box;
      Json annotation = !photo.annotations.empty()
                            ? photo.annotations[i]
                            : Json{{"id", ++count_},
                                   {"image_id", id},
                                   {"category_id", context_.category(label)["id"]},
                                   {"bbox", {box.left, box.top, box.width(), box.height()}}};
      annotation["area"] = label.area;
      annotation["iscrowd"] = 0;
      // A detector's own score stays.
      annotation[annotation.contains("score") ? "mask_score" : "score"] = label.score;
      annotation["segmentation"] = segmentation(label, labels.size);
      text += annotations_.next(annotation);
    }
    for (const Json& crowd : photo.crowds) text += annotations_.next(crowd);
    context_.output.write(text);
    images_.emplace_back(index, labels.size);
  }

  void finish() override {
    constexpr size_t kChunk = size_t{1} << 20;
    std::string text = opening() + "\n],\n\"images\": [";
    ListText listed;
    for (const auto& [index, size] : images_) {
      text += listed.next(image_record(index, size));
      if (text.size() > kChunk) context_.output.write(std::exchange(text, {}));
    }
    context_.output.write(text + "\n]}\n");
  }

 private:
  std::string opening() {
    if (std::exchange(opened_, true)) return "";
    Json heading = {{"info", {{"description", "Labelled with Tapetum"}}},
                    {"licenses", Json::array()}};
    heading.update(context_.photos.heading());
    if (heading["info"].is_object()) heading["info"]["segmented_by"] = context_.options.maker;
    std::string text = ascii_json(heading);
    text.pop_back();
    return text + ",\n\"annotations\": [";
  }

  Json image_record(size_t index, Size size) const {
    Json record = context_.photos.record(index);
    record["file_name"] = context_.photos.names()[index];
    record["width"] = size.width;
    record["height"] = size.height;
    return record;
  }

  /// pycocotools cannot read an empty list of polygons.
  Json segmentation(const Label& label, Size size) const {
    if (context_.options.polygons && label.area > 0) return polygons_of(label, size);
    return {{"size", {size.height, size.width}}, {"counts", label.rle}};
  }

  WriterContext context_;
  bool opened_ = false;
  int64_t count_ = 0;
  ListText annotations_;
  std::vector<std::pair<size_t, Size>> images_;
};

std::string escaped_for_url(std::string_view name) {
  std::string url;
  for (const unsigned char c : name) {
    const bool plain = c < 0x80 && (std::isalnum(c) != 0 ||
                                    std::string_view("/-._~").find(c) != std::string_view::npos);
    url += plain ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return url;
}

/// The names `image`, `tag` and `label` are those of Label Studio's own templates.
class LabelStudioWriter final : public Writer {
 public:
  explicit LabelStudioWriter(const WriterContext& context) : context_(context) {}

  void add(size_t index, const Photo& photo, const PhotoLabels& labels) override {
    Json regions = Json::array();
    double total = 0;
    for (const Label& label : labels.labels) {
      if (label.area == 0) continue;
      regions.push_back(
          region(fmt::format("r{}-{}", index + 1, regions.size() + 1), label, labels.size));
      total += label.score;
    }
    Json prediction = {{"model_version", context_.options.maker["model"]},
                       {"score", total / std::max<double>(regions.size(), 1)}};
    prediction["result"] = std::move(regions);
    Json task;
    task["data"]["image"] = context_.options.url_prefix + escaped_for_url(photo.name);
    task["predictions"].push_back(std::move(prediction));
    context_.output.write(opening() + tasks_.next(task));
  }

  void finish() override { context_.output.write(opening() + "\n]\n"); }

 private:
  std::string opening() { return std::exchange(opened_, true) ? "" : "["; }

  Json region(const std::string& id, const Label& label, Size size) const {
    const bool polygons = context_.options.polygons;
    const char* type = polygons ? "polygonlabels" : "brushlabels";
    Json value;
    if (polygons) {
      const std::vector<int> path = single_polygon_of(label, size);
      for (size_t i = 0; i < path.size(); i += 2) {
        value["points"].push_back(
            {100.0 * path[i] / size.width, 100.0 * path[i + 1] / size.height});
      }
      value["closed"] = true;
    } else {
      value = {{"format", "rle"}, {"rle", encode_brush(whole_mask(label, size))}};
    }
    value[type].push_back(context_.category(label)["name"]);
    return {{"id", id},
            {"type", type},
            {"from_name", polygons ? "label" : "tag"},
            {"to_name", "image"},
            {"original_width", size.width},
            {"original_height", size.height},
            {"image_rotation", 0},
            {"score", label.score},
            {"value", std::move(value)}};
  }

  WriterContext context_;
  bool opened_ = false;
  ListText tasks_;
};

}  // namespace

std::unique_ptr<Writer> coco_writer(const WriterContext& context) {
  return std::make_unique<CocoWriter>(context);
}

std::unique_ptr<Writer> label_studio_writer(const WriterContext& context) {
  return std::make_unique<LabelStudioWriter>(context);
}

}  // namespace tapetum::annotate
