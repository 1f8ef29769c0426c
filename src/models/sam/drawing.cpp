#include "models/sam/drawing.h"

#include "base/text.h"
#include "media/render.h"

namespace tapetum {

Drawing parse_drawing(std::string_view argument, std::string_view name) {
  const std::string word = to_lower(trim(name));
  if (word == "overlay") return Drawing::kOverlay;
  if (word == "cutout") return Drawing::kCutout;
  if (word == "mask") return Drawing::kMask;
  fail<InputError>("{} {} is not a kind of picture; use overlay, cutout or mask", argument,
                   quote(name));
}

Image draw(Drawing drawing, const Image& image, const Segmentation& segmentation) {
  std::vector<Mask> masks;
  Markers markers;
  for (const auto& [prompt, instances] : segmentation.results) {
    if (!instances.empty()) masks.push_back(instances.front().mask);
    for (const auto& [x, y, foreground] : prompt.points) {
      markers.points.push_back({x, y, foreground});
    }
    if (prompt.box) markers.boxes.push_back(*prompt.box);
  }
  if (drawing == Drawing::kOverlay) return render_overlay(image, masks, markers);
  const Mask all = unite(masks, image.size());
  return drawing == Drawing::kMask ? render_mask(all) : render_cutout(image, all);
}

}  // namespace tapetum
