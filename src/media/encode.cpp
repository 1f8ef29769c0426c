#include "media/encode.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "media/codecs/codecs.h"

namespace tapetum {

std::string encode_image(const Image& image, ImageFormat format) {
  validate(image);
  if (format == ImageFormat::kPng) return encode_png(image);
  if (format == ImageFormat::kJpeg) return encode_jpeg(image);
  if (format == ImageFormat::kWebp) return encode_webp(image);
  fail<InputError>("Tapetum does not write {}; use PNG, JPEG or WebP", name_of(format));
}

ImageFormat output_format(const std::filesystem::path& path) {
  const std::string extension = to_lower(path.extension().native());
  if (extension == ".png") return ImageFormat::kPng;
  if (extension == ".jpg" || extension == ".jpeg") return ImageFormat::kJpeg;
  if (extension == ".webp") return ImageFormat::kWebp;
  fail<InputError>(
      "cannot tell what kind of image to write to {}; end its name in .png, .jpg or "
      ".webp",
      quote(path.native()));
}

void write_image(const std::filesystem::path& path, const Image& image) {
  write_file_atomically(path, encode_image(image, output_format(path)));
}

}  // namespace tapetum
