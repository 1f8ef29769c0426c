#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "media/encode.h"
#include "media/mask.h"
#include "support/sandbox.h"

namespace tapetum::test {

inline constexpr Size kPictureSize = {40, 30};

inline void write_picture(const TempFolder& folder, const std::string& name) {
  Image image = Image::blank(kPictureSize);
  for (size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = i * i / 97 + name.size();
  folder.write(name, encode_image(image, ImageFormat::kPng));
}

inline Mask rectangle(int x0, int y0, int x1, int y1, Size size = kPictureSize) {
  Mask mask = Mask::blank(size);
  for (int y = y0; y < y1; ++y) std::fill(mask.row(y) + x0, mask.row(y) + x1, 1);
  return mask;
}

inline void write_mask(const TempFolder& folder, const std::string& name, const Mask& mask) {
  folder.write(name, encode_image({mask.width, mask.height, 1, mask.pixels}, ImageFormat::kPng));
}

/// Three objects and a crowd, in images/a.png and images/b.png, which this writes.
inline Json coco_document(const TempFolder& folder) {
  write_picture(folder, "images/a.png");
  write_picture(folder, "images/b.png");
  return Json::parse(R"({
    "images": [{"id": 1, "file_name": "a.png", "width": 40, "height": 30},
               {"id": 2, "file_name": "b.png"}],
    "annotations": [
      {"id": 11, "image_id": 1, "bbox": [3.5, 4, 17, 12],
       "segmentation": [[4, 4, 20, 4, 20, 16, 4, 16]]},
      {"id": 12, "image_id": 2, "segmentation": {"size": [30, 40], "counts": [60, 300, 840]}},
      {"id": 13, "image_id": 1, "iscrowd": 0, "bbox": [0, 0, 0, 0],
       "segmentation": [[30, 20, 32, 20, 32, 21, 30, 21], [30, 22, 32, 22, 32, 23, 30, 23]]},
      {"id": 14, "image_id": 1, "iscrowd": 1, "segmentation": {"size": [30, 40], "counts": [0, 1200]}}
    ]})");
}

inline std::string write_coco(const TempFolder& folder, const Json& document) {
  return folder.write("instances.json", document.dump());
}

}  // namespace tapetum::test
