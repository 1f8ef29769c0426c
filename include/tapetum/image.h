#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "tapetum/export.h"

namespace tapetum::v1 {

/// The bytes of one pixel. OpenCV's usual order is kBgr.
enum class PixelFormat : uint8_t { kRgb, kBgr, kRgba, kGrey };

/// Upright 8-bit pixels that never change. Copies share them. What makes one throws InputError for
/// bad data, and gives RGB, with any transparency laid over white.
class TAPETUM_API Image {
 public:
  /// JPEG, PNG, WebP, TIFF or BMP, turned as its EXIF orientation says.
  static Image read(const std::filesystem::path& path);
  /// The same, from such a file's bytes.
  static Image decode(const void* bytes, size_t byte_count);
  /// Copies the pixels. A `row_bytes` of 0 means that rows have no padding.
  static Image from_pixels(const uint8_t* pixels, int width, int height,
                           PixelFormat format = PixelFormat::kRgb, size_t row_bytes = 0);

  int width() const;
  int height() const;
  /// 3, but 4 for a cut-out and 1 for a picture of a mask.
  int channels() const;
  /// Rows from top to bottom, without padding.
  const uint8_t* pixels() const;

  /// Writes .png, .jpg or .webp. The file appears whole or not at all.
  void save(const std::filesystem::path& path) const;

 private:
  friend Access;
  Image() = default;

  std::shared_ptr<const void> image_;
};

}  // namespace tapetum::v1
