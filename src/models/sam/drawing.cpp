#include "models/sam/drawing.h"

#include <algorithm>

#include "base/text.h"
#include "media/render.h"

namespace tapetum {
namespace {

void add_matches(const PromptResult& result, std::vector<CompactMask>& masks, Markers& markers) {
  constexpr size_t kLongestCaption = 24;
  const Phrase& phrase = *result.prompt.phrase;
  const std::string words = phrase.text.value_or("").substr(0, kLongestCaption);
  // The lettering has only ASCII, and half a word would mislead.
  const bool legible =
      std::all_of(words.begin(), words.end(), [](char c) { return (c & 0x80) == 0; });
  for (const Instance& instance : result.instances) {
    const std::string caption = fmt::format("{} {:.2f}", legible ? words : "", instance.score);
    markers.captions.push_back({masks.size(), std::string(trim(caption))});
    masks.push_back(instance.mask);
  }
  for (const auto& [box, positive] : phrase.examples) {
    markers.boxes.push_back(box);
    markers.points.push_back({box.x1, box.y1, positive});
  }
}

}  // namespace

Drawing parse_drawing(std::string_view argument, std::string_view name) {
  const std::string word = to_lower(trim(name));
  if (word == "overlay") return Drawing::kOverlay;
  if (word == "cutout") return Drawing::kCutout;
  if (word == "mask") return Drawing::kMask;
  fail<InputError>("{} {} is not a kind of picture; use overlay, cutout or mask", argument,
                   quote(name));
}

Image draw(Drawing drawing, const Image& image, const Segmentation& segmentation) {
  std::vector<CompactMask> masks;
  Markers markers;
  for (const PromptResult& result : segmentation.results) {
    const Prompt& prompt = result.prompt;
    if (prompt.phrase) {
      add_matches(result, masks, markers);
    } else if (!result.instances.empty()) {
      masks.push_back(result.instances.front().mask);
    }
    if (result.origin) continue;
    for (const auto& [x, y, foreground] : prompt.points) {
      markers.points.push_back({x, y, foreground});
    }
    if (prompt.box) markers.boxes.push_back(*prompt.box);
  }
  if (!segmentation.results.empty() && segmentation.results.front().origin) {
    // These nest, and a large one would hide its parts.
    std::stable_sort(masks.begin(), masks.end(),
                     [](const auto& left, const auto& right) { return area(left) > area(right); });
  }
  if (drawing == Drawing::kOverlay) return render_overlay(image, masks, markers);
  Mask all = Mask::blank({segmentation.width, segmentation.height});
  for (const CompactMask& mask : masks) mask.paint(all.pixels.data());
  return drawing == Drawing::kMask ? render_mask(all) : render_cutout(image, all);
}

}  // namespace tapetum
