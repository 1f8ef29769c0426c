#include "api/access.h"
#include "base/files.h"
#include "base/text.h"
#include "facade/pixel_view.h"
#include "media/decode.h"
#include "media/encode.h"

namespace tapetum::v1 {

Image Access::publish(tapetum::Image image) {
  Image published;
  published.image_ = std::make_shared<const tapetum::Image>(std::move(image));
  return published;
}

const tapetum::Image& Access::open(const Image& image) {
  return hidden<tapetum::Image>(image.image_);
}

Image Image::read(const std::filesystem::path& path) try {
  // Not mapped: a file that shrank meanwhile would kill the caller's process.
  return Access::publish(decode_image(read_file(path, kMostImageFileBytes), quote(path.native())));
} catch (...) {
  rethrow_publicly();
}

Image Image::decode(const void* bytes, size_t byte_count) try {
  if (bytes == nullptr && byte_count > 0) throw InputError("bytes is null");
  return Access::publish(decode_image({static_cast<const char*>(bytes), byte_count}, "the image"));
} catch (...) {
  rethrow_publicly();
}

Image Image::from_pixels(const uint8_t* pixels, int width, int height, PixelFormat format,
                         size_t row_bytes) try {
  checked_size(width, height);
  if (pixels == nullptr) throw InputError("pixels is null");
  const int64_t channels = format == PixelFormat::kGrey ? 1 : format == PixelFormat::kRgba ? 4 : 3;
  const int64_t row_step = row_bytes == 0 ? width * channels : static_cast<int64_t>(row_bytes);
  if (row_step < width * channels) {
    fail<InputError>("row_bytes is {}, but a row takes {}", row_bytes, width * channels);
  }
  const bool reversed = format == PixelFormat::kBgr;
  return Access::publish(copy_as_rgb({reversed ? pixels + 2 : pixels,
                                      {height, width, channels},
                                      {row_step, channels, reversed ? -1 : 1}}));
} catch (...) {
  rethrow_publicly();
}

int Image::width() const { return Access::open(*this).width; }

int Image::height() const { return Access::open(*this).height; }

int Image::channels() const { return Access::open(*this).channels; }

const uint8_t* Image::pixels() const { return Access::open(*this).pixels.data(); }

void Image::save(const std::filesystem::path& path) const try {
  write_image(path, Access::open(*this));
} catch (...) {
  rethrow_publicly();
}

}  // namespace tapetum::v1
