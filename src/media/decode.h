#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "media/image.h"
#include "media/image_format.h"
#include "media/mask.h"

namespace tapetum {

/// What an image file's header says.
struct ImageInfo {
  ImageFormat format = ImageFormat::kPng;
  /// As the file holds the pixels, before they are turned upright.
  Size stored_size;
  /// The EXIF orientation, 1 to 8; 1 if the file states none.
  int orientation = 1;
  /// "grey", "palette", "RGB", "YCbCr", "CMYK", "YCCK" or "Lab".
  std::string colour_model;
  /// For each channel, or for each palette index.
  int bit_depth = 8;
  bool has_alpha = false;

  /// The size that decode_image() gives, and that prompts and masks use.
  Size upright_size() const;
};

/// Decodes JPEG, PNG, WebP, TIFF or BMP, recognised by content, to upright RGB. Transparent pixels
/// are laid over white. Throws InputError if the data is of another kind, damaged, or past the
/// limits in image.h. `source` opens the message as it is, so quote() a file's name.
Image decode_image(std::string_view bytes, std::string_view source);
/// The same for a file or a pipe.
Image read_image(const std::filesystem::path& path);

/// Reads a picture of labels: foreground is where the first channel is above 0. In a PNG that is
/// the number as stored, be it a palette index or 16 bits wide.
Mask decode_mask(std::string_view bytes, std::string_view source);
Mask read_mask(const std::filesystem::path& path);

/// Reads the header alone, so it refuses what decode_image() does except for damaged pixels.
ImageInfo probe_image(std::string_view bytes, std::string_view source);
ImageInfo probe_image_file(const std::filesystem::path& path);

}  // namespace tapetum
