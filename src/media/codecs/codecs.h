#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "media/decode.h"
#include "media/image.h"

namespace tapetum {

/// Reads one file, whose bytes it borrows. Throws InputError, leaving the caller to name the file.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// Refuses what is past the limits, or of a variety that read_pixels() cannot decode.
  virtual ImageInfo read_header() = 0;
  /// RGB, or RGBA that is not premultiplied, in the stored orientation.
  virtual Image read_pixels(const ImageInfo& info) = 0;
  /// The same, but only the first channel means anything, and only whether it is 0.
  virtual Image read_labels(const ImageInfo& info) { return read_pixels(info); }
};

std::unique_ptr<Decoder> jpeg_decoder(std::string_view bytes);
std::unique_ptr<Decoder> png_decoder(std::string_view bytes);
std::unique_ptr<Decoder> webp_decoder(std::string_view bytes);
std::unique_ptr<Decoder> tiff_decoder(std::string_view bytes);
std::unique_ptr<Decoder> bmp_decoder(std::string_view bytes);

std::string encode_jpeg(const Image& image);
std::string encode_png(const Image& image);
std::string encode_webp(const Image& image);

inline constexpr std::string_view kCutShort = "the file ends too soon";

[[noreturn]] void fail_damaged(ImageFormat format, std::string_view reason);
/// `variety` completes "it is ...", as in "a 12-bit JPEG".
[[noreturn]] void fail_unsupported(std::string_view variety);

/// An image that takes memory only as rows arrive, so a header's empty promise costs nothing.
class GrowingImage {
 public:
  GrowingImage(Size size, int channels) : image_(Image::reserved(size, channels)) {}

  /// Rows keep their addresses, and start as zeros.
  uint8_t* row(int64_t y);
  Image finish();

 private:
  Image image_;
};

}  // namespace tapetum
