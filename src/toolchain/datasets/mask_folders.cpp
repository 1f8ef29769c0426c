#include <map>

#include "base/error.h"
#include "base/text.h"
#include "media/decode.h"
#include "toolchain/datasets/dataset.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> list_images(const fs::path& folder) {
  return list_files(folder, {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp"});
}

Mask read_truth(const std::vector<fs::path>& files, const fs::path& folder, Size size) {
  if (files.size() != 1) {
    fail<InputError>("{} has {} masks with this image's name; it needs one", quote(folder.native()),
                     files.size());
  }
  Mask mask = read_mask(files.front());
  if (mask.size() == size) return mask;
  if (mask.size() == Size{size.height, size.width}) {
    fail<InputError>("{} is {}x{}, but the upright image is {}x{}; turn the mask to match",
                     quote(files.front().native()), mask.width, mask.height, size.width,
                     size.height);
  }
  return resize_nearest(mask, size);
}

}  // namespace

Mask resize_nearest(const Mask& mask, Size size) {
  const auto source = [](int64_t place, int64_t from, int64_t to) {
    return (2 * place + 1) * from / (2 * to);
  };
  Mask resized = Mask::blank(size);
  for (int y = 0; y < size.height; ++y) {
    const uint8_t* row = mask.row(source(y, mask.height, size.height));
    for (int x = 0; x < size.width; ++x) resized.row(y)[x] = row[source(x, mask.width, size.width)];
  }
  return resized;
}

Dataset read_mask_folders(const fs::path& images, const fs::path& masks) {
  const std::vector<fs::path> pictures = list_images(images);
  if (pictures.empty()) {
    fail<InputError>("{} holds no images; if they are in a subfolder, name it with --split",
                     quote(images.native()));
  }
  std::map<fs::path, std::vector<fs::path>> by_stem;
  for (const fs::path& mask : list_images(masks)) by_stem[mask.stem()].push_back(mask);
  Dataset dataset{Dataset::Format::kFolder};
  for (const fs::path& image : pictures) {
    const auto truth = [files = by_stem[image.stem()], masks](Size size) {
      return read_truth(files, masks, size);
    };
    dataset.objects.push_back({printable(image.stem().native()), image, truth});
  }
  return dataset;
}

}  // namespace tapetum
