#include "models/sam/everything/records.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "media/rle.h"
#include "models/common/decimal.h"

namespace tapetum {

OutputMode parse_output_mode(std::string_view name) {
  if (name == "uncompressed_rle") return OutputMode::kUncompressedRle;
  if (name == "coco_rle") return OutputMode::kCocoRle;
  fail<InputError>(
      "unknown output mode {}; use uncompressed_rle, coco_rle or, in Python, binary_mask",
      quote(name));
}

Json generator_records(const Segmentation& segmentation, OutputMode mode) {
  Json records = Json::array();
  for (const PromptResult& result : segmentation.results) {
    if (!result.origin) continue;
    const Region& crop = result.origin->crop;
    for (const Instance& instance : result.instances) {
      const std::vector<uint32_t> counts = encode_rle(instance.mask);
      const Region box = Region::around(instance.mask);
      records.push_back(
          {{"segmentation",
            {{"size", {segmentation.height, segmentation.width}},
             {"counts", mode == OutputMode::kCocoRle ? Json(compress_rle(counts)) : Json(counts)}}},
           {"area", instance.area},
           // Meta measures from the first pixel to the last.
           {"bbox", {box.left, box.top, box.width() - 1, box.height() - 1}},
           {"predicted_iou", shortest_decimal(instance.score)},
           {"point_coords", to_json(result.prompt)["points"]},
           {"stability_score", shortest_decimal(result.origin->stability)},
           {"crop_box", {crop.left, crop.top, crop.width(), crop.height()}}});
    }
  }
  return records;
}

}  // namespace tapetum
