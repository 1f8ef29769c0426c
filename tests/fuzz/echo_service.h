#pragma once

#include "models/common/request_fields.h"
#include "models/sam/prompt.h"
#include "models/sam/serving/arrays.h"

namespace tapetum::fuzz {

/// Reads SAM's prompts and arrays as its service does, but has no network to run.
class EchoService final : public Service {
 public:
  Json info() const override {
    return parse_json(R"({"model": "o/m", "revision": null, "precision": "fp32", "task": "a"})",
                      "");
  }

  void warm_up(const Cancellation* /*cancellation*/) override {}
  const std::vector<ServiceOperation>& operations() const override { return operations_; }

  Call begin(const ServiceOperation& operation, Json request) override {
    settle_fields(request, operation.request);
    if (request.contains("image")) file_bytes(request["image"], "image");
    for (const Prompt& prompt : prompts_from_json(request["prompts"], "prompts")) to_json(prompt);
    return {.reply = [] {
      return parse_json(R"({"image_id": "a", "width": 2, "height": 1, "results": [
        {"instances": [{"score": 1, "mask_rle": {"counts": [1, 1]}}]}]})",
                        "");
    }};
  }

  std::vector<ArraySpec> inputs() const override { return sam::input_arrays({.phrases = true}, 2); }
  std::vector<ArraySpec> outputs() const override { return inputs(); }

  Call begin(Arrays arrays, Json parameters) override {
    settle_fields(parameters, parse_json(R"({"properties": {"a": {"type": "number"}}})", ""));
    sam::prompts_from_arrays(arrays);
    return {.output = [arrays = std::move(arrays)](const std::string& name) {
      return arrays.contains(name) ? arrays.at(name) : Tensor::scalar(true);
    }};
  }

 private:
  std::vector<ServiceOperation> operations_ = {
      {"predict", "Echoes",
       parse_json(R"({"required": ["prompts"], "properties": {
        "image": {"type": ["string", "null"], "contentEncoding": "base64"},
        "prompts": {"type": "array", "items": {"properties": {"box": {"type": "array"}}}},
        "mask_format": {"type": ["string", "null"], "enum": ["png", "rle", null], "default": "png"},
        "count": {"type": "integer", "minimum": 1, "maximum": 9},
        "clouds": {"type": "array", "items": {"properties": {"fmt": {"type": "string"}}}}}})",
                  ""),
       Json::object()}};
};

}  // namespace tapetum::fuzz
