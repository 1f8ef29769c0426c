#include "models/sam/segmentation.h"

#include <nlohmann/json.hpp>

#include "media/base64.h"
#include "media/decode.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace tapetum {
namespace {

Segmentation example() {
  const Instance instance = {.score = 0.98F,
                             .mask = CompactMask::of({3, 2, {1, 1, 0, 0, 1, 0}}),
                             .box = {0, 0, 2, 2},
                             .area = 3};
  return {.model = {"org/name", "abc", Precision::kFp32},
          .width = 3,
          .height = 2,
          .input_size = 1024,
          .results = {{{.points = {{1, 0}}}, {instance}}},
          .timing = {.decode = 1, .preprocess = 2, .forward = 4, .postprocess = 8}};
}

Json first_instance(const Segmentation& segmentation, MaskFormat format) {
  return parse_json(dump_json(to_json(segmentation, format)),
                    "result")["results"][0]["instances"][0];
}

TEST(SegmentationInJson, HasThePromisedForm) {
  Json json = to_json(example(), MaskFormat::kRle);
  const Json timing = json["timing_ms"];
  json.erase("timing_ms");
  EXPECT_EQ(json, Json::parse(R"({
    "model": "org/name", "revision": "abc", "precision": "fp32",
    "width": 3, "height": 2, "input_size": 1024, "mask_format": "rle",
    "results": [{"prompt": {"points": [[1, 0]], "labels": [1]}, "num_instances": 1, "instances": [
      {"score": 0.98, "box_xyxy": [0, 0, 2, 2], "mask_area": 3,
       "mask_rle": {"size": [2, 3], "counts": [0, 1, 1, 2, 2]}}]}]})"));
  EXPECT_EQ(timing["decode"], 1);
  EXPECT_EQ(timing["preprocess"], 2);
  EXPECT_EQ(timing["forward"], 4);
  EXPECT_EQ(timing["forward_per_prompt"], 4);
  EXPECT_NEAR(timing["total"].get<double>(), 7 + timing["postprocess"].get<double>(), 0.002);
}

TEST(SegmentationInJson, HoldsTheMaskInTheFormatAskedFor) {
  const std::string png = first_instance(example(), MaskFormat::kPng)["mask_png"];
  const Image picture = decode_image(decode_base64(png), "mask");
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(picture.pixels.at(3 * i),
              255 * example().results[0].instances[0].mask.dense().pixels[i]);
  }
  EXPECT_EQ(first_instance(example(), MaskFormat::kPolygon)["mask_polygons"].at(0).size(), 12);
  EXPECT_EQ(first_instance(example(), MaskFormat::kNone).size(), 3);
}

TEST(SegmentationInJson, LogitsComeBackExactlyAsMaskInput) {
  Segmentation segmentation = example();
  const Tensor logits = test::random_tensor({5, 7}, 30);
  segmentation.results[0].instances[0].logits = logits;
  Json prompt = to_json(segmentation.results[0].prompt);
  prompt["mask_input"] = first_instance(segmentation, MaskFormat::kNone)["logits"];
  EXPECT_TRUE(test::close(prompts_from_json(Json::array({prompt}), "")[0].mask_input, logits, 0));
}

TEST(MaskFormats, AreKnownByName) {
  for (const char* name : {"rle", "png", "polygon", "none"}) {
    EXPECT_EQ(name_of(parse_mask_format(name)), name);
  }
  EXPECT_THAT([] { parse_mask_format("svg"); }, test::Fails<InputError>("'svg'; use rle, png"));
}

}  // namespace
}  // namespace tapetum
