#pragma once

#include <filesystem>
#include <string>

#include "media/image.h"
#include "media/image_format.h"

namespace tapetum {

/// A PNG, JPEG or WebP file's bytes. PNG favours speed; the others are lossy, of high quality.
/// Throws InputError for another format, for alpha in a JPEG, or if WebP cannot hold the size.
std::string encode_image(const Image& image, ImageFormat format);

/// The format to write for .png, .jpg, .jpeg or .webp, in any case. Throws InputError otherwise.
ImageFormat output_format(const std::filesystem::path& path);

/// Encodes as the extension says, and writes atomically.
void write_image(const std::filesystem::path& path, const Image& image);

}  // namespace tapetum
