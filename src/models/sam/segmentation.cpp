#include "models/sam/segmentation.h"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/stopwatch.h"
#include "base/text.h"
#include "media/base64.h"
#include "media/encode.h"
#include "media/polygons.h"
#include "media/render.h"
#include "media/rle.h"
#include "models/common/decimal.h"

namespace tapetum {
namespace {

/// In MaskFormat's order.
constexpr std::array<std::string_view, 4> kFormatNames = {"rle", "png", "polygon", "none"};

void add_mask(Json& object, const CompactMask& mask, MaskFormat format) {
  switch (format) {
    case MaskFormat::kRle:
      object["mask_rle"] = {{"size", {mask.height, mask.width}}, {"counts", encode_rle(mask)}};
      break;
    case MaskFormat::kPng:
      object["mask_png"] =
          encode_base64(encode_image(render_mask(mask.dense()), ImageFormat::kPng));
      break;
    case MaskFormat::kPolygon:
      object["mask_polygons"] = coco_polygons(mask.dense());
      break;
    case MaskFormat::kNone:
      break;
  }
}

Json logits_json(const Tensor& logits) {
  Json rows = Json::array();
  for (int64_t y = 0; y < logits.dim(0); ++y) {
    rows.push_back(shortest_decimals(logits.rows(y, y + 1).values<float>()));
  }
  return rows;
}

Json instance_json(const Instance& instance, MaskFormat format) {
  const Box& box = instance.box;
  Json object = {{"score", shortest_decimal(instance.score)},
                 {"box_xyxy", shortest_decimals(std::array{box.x0, box.y0, box.x1, box.y1})},
                 {"mask_area", instance.area}};
  add_mask(object, instance.mask, format);
  if (instance.logits) object["logits"] = logits_json(instance.logits);
  return object;
}

Json result_json(const PromptResult& result, MaskFormat format) {
  Json instances = Json::array();
  for (const Instance& instance : result.instances) {
    instances.push_back(instance_json(instance, format));
  }
  Json object = Json::object();
  object["prompt"] = to_json(result.prompt);
  if (result.presence) object["presence"] = shortest_decimal(*result.presence);
  if (result.origin) {
    const Region& crop = result.origin->crop;
    object["stability_score"] = shortest_decimal(result.origin->stability);
    object["crop_box"] = {crop.left, crop.top, crop.width(), crop.height()};
  }
  object["num_instances"] = result.instances.size();
  object["instances"] = std::move(instances);
  if (result.truncated) object["truncated"] = true;
  return object;
}

Json timing_json(const Timing& timing, size_t prompts) {
  const auto rounded = [](double ms) { return std::round(ms * 1000) / 1000; };
  return {{"decode", rounded(timing.decode)},
          {"preprocess", rounded(timing.preprocess)},
          {"forward", rounded(timing.forward)},
          {"forward_per_prompt", rounded(timing.forward / std::max<double>(prompts, 1))},
          {"postprocess", rounded(timing.postprocess)},
          {"total", rounded(timing.total())}};
}

}  // namespace

MaskFormat parse_mask_format(std::string_view name) {
  for (size_t i = 0; i < kFormatNames.size(); ++i) {
    if (name == kFormatNames[i]) return static_cast<MaskFormat>(i);
  }
  fail<InputError>("unknown mask format {}; use rle, png, polygon or none", quote(name));
}

std::string_view name_of(MaskFormat format) { return kFormatNames.at(static_cast<size_t>(format)); }

Json to_json(const Segmentation& segmentation, MaskFormat format) {
  const Stopwatch watch;
  Json results = Json::array();
  for (const PromptResult& result : segmentation.results) {
    results.push_back(result_json(result, format));
  }
  Timing timing = segmentation.timing;
  timing.postprocess += watch.elapsed_ms();

  const ModelIdentity& model = segmentation.model;
  Json object = {{"model", model.name},
                 {"revision", model.revision.empty() ? Json() : Json(model.revision)},
                 {"precision", name_of(model.precision)},
                 {"width", segmentation.width},
                 {"height", segmentation.height},
                 {"input_size", segmentation.input_size}};
  if (segmentation.threshold) object["threshold"] = shortest_decimal(*segmentation.threshold);
  object["mask_format"] = name_of(format);
  object["results"] = std::move(results);
  object["timing_ms"] = timing_json(timing, segmentation.results.size());
  if (!segmentation.warnings.empty()) object["warnings"] = segmentation.warnings;
  return object;
}

}  // namespace tapetum
