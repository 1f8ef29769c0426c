#include "models/sam/serving/operations.h"

#include "base/limits.h"
#include "media/base64.h"
#include "media/encode.h"
#include "models/sam/everything/options.h"

namespace tapetum::sam {
namespace {

constexpr std::string_view kImageFields = R"({
  "image": {"type": ["string", "null"], "contentEncoding": "base64",
            "description": "A JPEG, PNG, WebP, TIFF or BMP file"},
  "image_id": {"type": ["string", "null"],
               "description": "From an earlier reply. Stands for `image` while that is cached"}})";

constexpr std::string_view kPredictFields = R"({
  "prompts": {"type": "array", "minItems": 1, "description": "One for each object or phrase"},
  "mask_format": {"type": ["string", "null"], "enum": ["png", "rle", "polygon", "none", null],
                  "default": "png"},
  "candidates": {"type": ["boolean", "null"], "default": false,
                 "description": "All of the model's masks for each prompt, best first"},
  "return_logits": {"type": ["boolean", "null"], "default": false,
                    "description": "Adds `logits`, to pass back as `mask_input`"},
  "max_instances": {"type": ["integer", "null"], "minimum": 1, "default": 50},
  "threshold": {"type": ["number", "null"], "minimum": 0, "maximum": 1, "default": 0.5,
                "description": "Concerns text prompts; a click or a box always gets its mask"},
  "dedupe_iou": {"type": ["number", "null"], "minimum": 0, "maximum": 1,
                 "description": "Of two phrases' masks with a greater IoU, only the better stays"},
  "input_size": {"type": ["integer", "null"], "minimum": 1, "maximum": 65536,
                 "description": "Refused unless it is the model's own"}})";

constexpr std::string_view kPhraseSchema = R"({
  "type": "object", "additionalProperties": false,
  "description": "Every object of some kind. Needs text or an example",
  "properties": {
    "text": {"type": ["string", "null"], "minLength": 1},
    "example_boxes": {"type": ["array", "null"],
                      "items": {"type": "array", "items": {"type": "number"}, "minItems": 4, "maxItems": 4}},
    "example_labels": {"type": ["array", "null"], "items": {"enum": [0, 1]},
                       "description": "For each box: 1 to find its like, the default, or 0 not to"},
    "threshold": {"type": ["number", "null"], "minimum": 0, "maximum": 1}}})";

constexpr std::string_view kPromptSchema = R"({
  "type": "object", "additionalProperties": false,
  "description": "In pixels of the upright image. Needs a point or a box",
  "properties": {
    "points": {"type": ["array", "null"],
               "items": {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2}},
    "labels": {"type": ["array", "null"], "items": {"enum": [0, 1]},
               "description": "For each point: 1 on the object, the default, or 0 off it"},
    "box": {"type": ["array", "null"], "items": {"type": "number"}, "minItems": 4, "maxItems": 4,
            "description": "Left, top, right and bottom"},
    "mask_input": {"type": ["array", "null"], "items": {"type": "array", "items": {"type": "number"}},
                   "description": "An earlier instance's `logits`"}}})";

constexpr std::string_view kEmbedReply = R"({
  "type": "object",
  "required": ["model", "revision", "precision", "image_id", "cached", "width", "height", "timing_ms"],
  "properties": {
    "model": {"type": "string"}, "revision": {"type": ["string", "null"]},
    "precision": {"type": "string"},
    "image_id": {"type": "string", "description": "A hash of the image and the model"},
    "cached": {"type": "boolean", "description": "Whether the image was already encoded"},
    "width": {"type": "integer"}, "height": {"type": "integer"}, "input_size": {"type": "integer"},
    "timing_ms": {"type": "object", "additionalProperties": {"type": "number"}}}})";

constexpr std::string_view kResultsSchema = R"({
  "type": "array", "description": "One for each prompt, in their order",
  "items": {
    "type": "object", "required": ["prompt", "num_instances", "instances"],
    "properties": {
      "prompt": {"type": ["object", "string"]}, "num_instances": {"type": "integer"},
      "stability_score": {"type": "number", "description": "From /everything"},
      "crop_box": {"type": "array", "items": {"type": "integer"}},
      "presence": {"type": "number", "description": "How likely a phrase is to be in the image"},
      "truncated": {"const": true, "description": "Present if `max_instances` left some out"},
      "instances": {"type": "array", "items": {
        "type": "object", "required": ["score", "box_xyxy", "mask_area"],
        "properties": {
          "score": {"type": "number"}, "mask_area": {"type": "integer"},
          "box_xyxy": {"type": "array", "items": {"type": "number"}, "minItems": 4, "maxItems": 4},
          "mask_png": {"type": "string", "contentEncoding": "base64",
                       "description": "8-bit grey, 0 or 255, at the image's size"},
          "mask_rle": {
            "type": "object", "required": ["size", "counts"],
            "description": "COCO's uncompressed runs, down each column; `size` is height, width",
            "properties": {"size": {"type": "array", "items": {"type": "integer"}},
                           "counts": {"type": "array", "items": {"type": "integer"}}}},
          "mask_polygons": {"type": "array", "items": {"type": "array", "items": {"type": "integer"}}},
          "logits": {"type": "array", "items": {"type": "array", "items": {"type": "number"}}}}}}}}})";

Json schema_part(std::string_view text) { return parse_json(text, "SAM's schema"); }

Json prompt_schema(PromptKinds kinds) {
  Json prompt = schema_part(kPromptSchema);
  Json& fields = prompt["properties"];
  fields["points"]["maxItems"] = kMostPointsPerPrompt;
  if (!kinds.boxes) fields["box"] = {{"type", "null"}, {"description", "This model takes none"}};
  if (!kinds.masks) fields["mask_input"] = {{"type", "null"}};
  if (!kinds.phrases) return prompt;
  Json phrase = schema_part(kPhraseSchema);
  phrase["properties"]["example_boxes"]["maxItems"] = kMostExamples;
  Json either;
  either["anyOf"].push_back(phrase["properties"]["text"]);
  either["anyOf"][0]["type"] = "string";
  either["anyOf"].push_back(std::move(phrase));
  if (kinds.points) either["anyOf"].push_back(std::move(prompt));
  return either;
}

/// It fills the machine while it runs, so it offers neither crops nor the densest grids.
ServiceOperation describe_everything(const ServiceOperation& embed,
                                     const ServiceOperation& predict) {
  ServiceOperation everything = {"everything", "Every mask that a grid of clicks finds",
                                 embed.request, predict.reply};
  Json& fields = everything.request["properties"];
  const Json parameters = EverythingOptions::schema()["properties"];
  for (const auto& field : parameters.items()) {
    if (!field.key().starts_with("crop_")) fields[field.key()] = field.value();
  }
  fields["points_per_side"]["maximum"] = kMostServedPointsPerSide;
  fields["mask_format"] = predict.request["properties"]["mask_format"];
  fields["mask_format"]["default"] = "rle";
  everything.request["examples"][0]["points_per_side"] = 4;
  return everything;
}

}  // namespace

std::vector<ServiceOperation> describe_operations(PromptKinds kinds) {
  ServiceOperation embed = {"embed", "Encode an image ahead of its prompts", Json::object(),
                            schema_part(kEmbedReply)};
  embed.request["type"] = "object";
  embed.request["additionalProperties"] = false;
  embed.request["properties"] = schema_part(kImageFields);
  embed.request["examples"][0]["image"] =
      encode_base64(encode_image(Image::blank({16, 12}), ImageFormat::kPng));

  ServiceOperation predict = {
      "predict",
      kinds.phrases ? "Masks from phrases, clicks and boxes" : "Masks from clicks and boxes",
      embed.request, embed.reply};
  Json& fields = predict.request["properties"];
  fields.update(schema_part(kPredictFields));
  fields["max_instances"]["maximum"] = kMostInstances;
  fields["prompts"]["maxItems"] = kMostPrompts;
  fields["prompts"]["items"] = prompt_schema(kinds);
  predict.request["required"].push_back("prompts");
  predict.request["examples"][0]["prompts"].push_back(
      kinds.phrases ? Json("car") : to_json(Prompt{.points = {{8, 6}}}));
  predict.reply["properties"]["threshold"]["type"] = "number";
  predict.reply["properties"]["warnings"] =
      schema_part(R"({"type": "array", "items": {"type": "string"}})");
  predict.reply["properties"]["mask_format"]["type"] = "string";
  predict.reply["properties"]["results"] = schema_part(kResultsSchema);
  predict.reply["required"].push_back("results");
  std::vector<ServiceOperation> operations = {predict, embed};
  if (kinds.points) operations.push_back(describe_everything(embed, predict));
  return operations;
}

}  // namespace tapetum::sam
