#pragma once

#include <optional>
#include <string_view>

namespace tapetum {

enum class ImageFormat { kJpeg, kPng, kWebp, kTiff, kBmp };

/// "JPEG", "PNG", "WebP", "TIFF" or "BMP".
std::string_view name_of(ImageFormat format);

/// The format that a file's first bytes announce, if Tapetum reads it.
std::optional<ImageFormat> sniff_image_format(std::string_view bytes);

/// True also for the picture formats that are refused by name, such as HEIC. Needs 64 bytes.
bool looks_like_image(std::string_view bytes);

/// As sniff_image_format(), but throws InputError to say what the data is and how to convert it.
ImageFormat require_image_format(std::string_view bytes);

}  // namespace tapetum
