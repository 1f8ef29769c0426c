#pragma once

#include <nlohmann/json.hpp>

#include "media/encode.h"
#include "models/bevformer/config.h"
#include "support/sandbox.h"

namespace tapetum::test {

/// Writes frame`index`.json of a straight drive, and its images. Gives its path.
inline std::string write_sample(const TempFolder& folder, int index) {
  Json sample = {{"calibration", {{"preset", "synthetic_6cam"}}}, {"max_num", 7}};
  sample["stream"] = {
      {"timestamp_s", index},
      {"T_world_from_ego", {{"translation", {8 * index, 0, 0}}, {"rotation_wxyz", {1, 0, 0, 0}}}}};
  Image image = Image::blank({32, 18});
  for (const std::string_view camera : bevformer::kCameraNames) {
    for (size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] += i * 7 % 251;
    const std::string name = "images/" + std::string(camera) + ".png";
    folder.write(name, encode_image(image, ImageFormat::kPng));
    sample["images"][camera] = name;
  }
  return folder.write("frame" + std::to_string(index) + ".json", dump_json(sample));
}

}  // namespace tapetum::test
