#include "models/sam/everything/options.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/limits.h"
#include "models/common/decimal.h"
#include "models/common/request_fields.h"

namespace tapetum {
namespace {

/// Calls `visit(name, member, least, most, description)` on each parameter that has a default.
template <class Options, class Visit>
void visit_parameters(Options& options, const Visit& visit) {
  visit("points_per_side", options.points_per_side, 1, 256, "The side of the grid of clicks");
  visit("points_per_batch", options.points_per_batch, 1, 65536, "The most clicks in one run");
  visit("stability_score_thresh", options.stability_score_thresh, 0, 1, "The least stability");
  visit("stability_score_offset", options.stability_score_offset, 0, 1000,
        "How far the cut moves to measure that");
  visit("mask_threshold", options.mask_threshold, -1000, 1000, "The logit at which masks are cut");
  visit("box_nms_thresh", options.box_nms_thresh, 0, 1, "Boxes with a greater IoU are duplicates");
  visit("crop_n_layers", options.crop_n_layers, 0, 4, "Also search 4 crops, then 16, and so on");
  visit("crop_nms_thresh", options.crop_nms_thresh, 0, 1, "The IoU of duplicates between crops");
  visit("crop_overlap_ratio", options.crop_overlap_ratio, 0, 1, "Of the shorter side");
  visit("crop_n_points_downscale_factor", options.crop_n_points_downscale_factor, 1, 256,
        "Divides the grid's side at each layer");
  visit("min_mask_region_area", options.min_mask_region_area, 0, static_cast<int>(kMostImagePixels),
        "Remove smaller holes and islands");
  visit("use_m2m", options.use_m2m, 0, 1, "Refine each mask once");
  visit("multimask_output", options.multimask_output, 0, 1, "Try all of a click's candidates");
}

template <class Value>
Json parameter_json(Value value) {
  if constexpr (std::is_same_v<Value, float>) return shortest_decimal(value);
  return value;
}

Json parameter_schema(const char* type, const char* description) {
  return {{"type", Json::array({type, "null"})}, {"description", description}};
}

Json bounded_schema(const char* type, int least, int most, const char* description) {
  Json field = parameter_schema(type, description);
  field["minimum"] = least;
  field["maximum"] = most;
  return field;
}

}  // namespace

Json EverythingOptions::schema() {
  Json fields;
  fields["pred_iou_thresh"] =
      bounded_schema("number", 0, 1, "The score to pass (default: 0.88 for SAM, or else 0.8)");
  const EverythingOptions defaults;
  visit_parameters(
      defaults, [&](const char* name, auto value, int least, int most, const char* description) {
        Json field = parameter_json(value);
        fields[name] = field.is_boolean()
                           ? parameter_schema("boolean", description)
                           : bounded_schema(field.is_number_float() ? "number" : "integer", least,
                                            most, description);
        fields[name]["default"] = std::move(field);
      });
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", std::move(fields)}};
}

EverythingOptions EverythingOptions::from_json(Json fields) {
  settle_fields(fields, schema());
  EverythingOptions options;
  visit_parameters(options, [&](const char* name, auto& member, int, int, const char*) {
    fields[name].get_to(member);
  });
  if (fields.contains("pred_iou_thresh")) {
    options.pred_iou_thresh = fields["pred_iou_thresh"].get<float>();
  }
  if (options.grid_side(options.crop_n_layers) == 0) {
    fail<InputError>(
        "crop_n_points_downscale_factor of {} leaves no points for layer {}; lower it, or raise "
        "points_per_side",
        options.crop_n_points_downscale_factor, options.crop_n_layers);
  }
  return options;
}

int EverythingOptions::grid_side(int layer) const {
  int side = points_per_side;
  while (layer-- > 0) side /= crop_n_points_downscale_factor;
  return side;
}

Json to_json(const EverythingOptions& options) {
  Json fields;
  fields["pred_iou_thresh"] =
      options.pred_iou_thresh ? parameter_json(*options.pred_iou_thresh) : Json();
  visit_parameters(options, [&](const char* name, auto value, int, int, const char*) {
    fields[name] = parameter_json(value);
  });
  return fields;
}

}  // namespace tapetum
