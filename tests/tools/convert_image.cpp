// Lets tests/full/test_images.py compare the media layer with Pillow and pycocotools.
//
//   convert_image IN OUT [WIDTH HEIGHT]   decodes, resizes if asked, and encodes
//   convert_image MASK                    prints the COCO forms of a 0/255 picture as JSON

#include <fmt/format.h>

#include <string>
#include <vector>

#include "media/decode.h"
#include "media/encode.h"
#include "media/polygons.h"
#include "media/resize.h"
#include "media/rle.h"

namespace tapetum {
namespace {

void print_coco_forms(const Image& image) {
  Mask mask = Mask::blank(image.size());
  for (size_t i = 0; i < mask.pixels.size(); ++i) mask.pixels[i] = image.pixels[i * 3] / 128;
  const std::vector<uint32_t> counts = encode_rle(mask);
  const std::string text = compress_rle(counts);
  std::vector<std::string> polygons;
  for (const std::vector<int>& polygon : coco_polygons(mask)) {
    polygons.push_back(fmt::format("[{}]", fmt::join(polygon, ",")));
  }
  const Box box = bounding_box(mask);
  // The string goes as character codes, which need no escaping.
  fmt::print(R"({{"counts":[{}],"string":[{}],"polygons":[{}],"area":{},"box":[{},{},{},{}]}})",
             fmt::join(counts, ","), fmt::join(std::vector<int>(text.begin(), text.end()), ","),
             fmt::join(polygons, ","), area(mask), box.x0, box.y0, box.x1, box.y1);
}

void run(const std::vector<std::string>& arguments) {
  Image image = read_image(arguments.at(0));
  if (arguments.size() == 1) return print_coco_forms(image);
  if (arguments.size() > 2) {
    image = resize(image, {std::stoi(arguments[2]), std::stoi(arguments.at(3))}, Workers());
  }
  write_image(arguments[1], image);
}

}  // namespace
}  // namespace tapetum

int main(int argc, char** argv) {
  try {
    tapetum::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
