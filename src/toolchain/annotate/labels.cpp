#include "toolchain/annotate/labels.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "media/polygons.h"
#include "media/rle.h"

namespace tapetum::annotate {
namespace {

/// The places in `path` and `ring` of two vertices that are near each other. A bridge has no area,
/// so it need not be the very shortest, and long outlines are only sampled.
std::pair<size_t, size_t> bridge_between(const std::vector<int>& path,
                                         const std::vector<int>& ring) {
  constexpr size_t kSamples = 256;
  const auto step = [](const std::vector<int>& numbers) {
    return 2 * (1 + numbers.size() / 2 / kSamples);
  };
  std::pair<size_t, size_t> best;
  int64_t shortest = std::numeric_limits<int64_t>::max();
  for (size_t i = 0; i < path.size(); i += step(path)) {
    for (size_t j = 0; j < ring.size(); j += step(ring)) {
      const int64_t dx = path[i] - ring[j];
      const int64_t dy = path[i + 1] - ring[j + 1];
      if (dx * dx + dy * dy >= shortest) continue;
      shortest = dx * dx + dy * dy;
      best = {i, j};
    }
  }
  return best;
}

}  // namespace

Json to_json(const Task& task) {
  Json json = {{"path", task.path}, {"relative", task.relative}, {"boxes", Json::array()}};
  for (const auto& [x0, y0, x1, y1] : task.boxes) json["boxes"].push_back({x0, y0, x1, y1});
  if (task.stated_size) json["size"] = {task.stated_size->width, task.stated_size->height};
  return json;
}

Task task_from_json(const Json& json) {
  Task task{.path = json.at("path"), .relative = json.at("relative")};
  for (const Json& box : json.at("boxes")) {
    task.boxes.push_back({box.at(0), box.at(1), box.at(2), box.at(3)});
  }
  if (json.contains("size")) task.stated_size = Size{json["size"].at(0), json["size"].at(1)};
  return task;
}

Json to_json(const PhotoLabels& labels) {
  Json list = Json::array();
  for (const auto& [category, score, area, box, rle] : labels.labels) {
    list.push_back({{"class", category},
                    {"score", score},
                    {"area", area},
                    {"box", {box.left, box.top, box.right, box.bottom}},
                    {"rle", rle}});
  }
  return {
      {"width", labels.size.width}, {"height", labels.size.height}, {"labels", std::move(list)}};
}

PhotoLabels labels_from_json(const Json& json) {
  PhotoLabels labels{{json.at("width"), json.at("height")}};
  for (const Json& item : json.at("labels")) {
    const Json& box = item.at("box");
    labels.labels.push_back({item.at("class"),
                             item.at("score"),
                             item.at("area"),
                             {box.at(0), box.at(1), box.at(2), box.at(3)},
                             item.at("rle")});
  }
  return labels;
}

Mask boxed_mask(const Label& label, Size photo) {
  if (label.area == 0) return {};
  Mask mask = Mask::blank(label.box.size());
  int64_t place = 0;
  bool inside = false;
  for (const uint32_t count : decompress_rle(label.rle)) {
    const int64_t end = place + count;
    while (inside && place < end) {
      const int x = place / photo.height;
      const int top = place % photo.height;
      const int bottom = std::min<int64_t>(photo.height, top + end - place);
      const Region run = intersection({x, top, x + 1, bottom}, label.box);
      for (int y = run.top; y < run.bottom && run.width() > 0; ++y) {
        mask.row(y - label.box.top)[x - label.box.left] = 1;
      }
      place += bottom - top;
    }
    place = end;
    inside = !inside;
  }
  return mask;
}

Mask whole_mask(const Label& label, Size photo) {
  return decode_rle(decompress_rle(label.rle), photo);
}

std::vector<std::vector<int>> polygons_of(const Label& label, Size photo) {
  std::vector<std::vector<int>> polygons = coco_polygons(boxed_mask(label, photo));
  for (std::vector<int>& polygon : polygons) {
    for (size_t i = 0; i < polygon.size(); i += 2) {
      polygon[i] += label.box.left;
      polygon[i + 1] += label.box.top;
    }
  }
  return polygons;
}

std::vector<int> single_polygon_of(const Label& label, Size photo) {
  std::vector<int> path;
  for (std::vector<int>& ring : polygons_of(label, photo)) {
    if (path.empty()) {
      path = std::move(ring);
      continue;
    }
    // Over the bridge, round the piece, and back the same way.
    const auto [from, to] = bridge_between(path, ring);
    std::rotate(ring.begin(), ring.begin() + to, ring.end());
    ring.insert(ring.end(), {ring[0], ring[1], path[from], path[from + 1]});
    path.insert(path.begin() + from + 2, ring.begin(), ring.end());
  }
  return path;
}

}  // namespace tapetum::annotate
