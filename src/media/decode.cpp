#include "media/decode.h"

#include "base/error.h"
#include "base/files.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "media/codecs/codecs.h"
#include "media/colour.h"
#include "media/orientation.h"

namespace tapetum {
namespace {

std::unique_ptr<Decoder> make_decoder(ImageFormat format, std::string_view bytes) {
  // clang-format off
  switch (format) {
    case ImageFormat::kJpeg: return jpeg_decoder(bytes);
    case ImageFormat::kPng: return png_decoder(bytes);
    case ImageFormat::kWebp: return webp_decoder(bytes);
    case ImageFormat::kTiff: return tiff_decoder(bytes);
    case ImageFormat::kBmp: break;
  }
  // clang-format on
  return bmp_decoder(bytes);
}

/// RGBA to RGB, in place.
void lay_over_white(Image& image) {
  const size_t count = image.pixels.size() / 4;
  uint8_t* pixels = image.pixels.data();
  for (size_t i = 0; i < count; ++i) {
    const uint8_t alpha = pixels[i * 4 + 3];
    for (int channel = 0; channel < 3; ++channel) {
      const uint8_t value = pixels[i * 4 + channel];
      pixels[i * 3 + channel] = alpha == 255 ? value : blend(255, value, alpha);
    }
  }
  image.channels = 3;
  image.pixels.resize(count * 3);
}

/// Calls `use` with a decoder that has read the header, and names the source in every refusal.
template <class Use>
auto with_decoder(std::string_view bytes, std::string_view source, Use use) {
  try {
    if (bytes.size() > kMostImageFileBytes) {
      fail<InputError>("it is larger than the limit of {}", format_bytes(kMostImageFileBytes));
    }
    const std::unique_ptr<Decoder> decoder = make_decoder(require_image_format(bytes), bytes);
    return use(*decoder, decoder->read_header());
  } catch (const InputError& error) {
    fail<InputError>("cannot read {}: {}", source, error.what());
  }
}

/// Maps what can be mapped, so that a probe touches only the header.
template <class Result>
Result with_file(const std::filesystem::path& path,
                 Result (*use)(std::string_view bytes, std::string_view source)) {
  const std::string source = quote(path.native());
  std::error_code reported_by_read_file;
  if (!std::filesystem::is_regular_file(path, reported_by_read_file)) {
    return use(read_file(path, kMostImageFileBytes), source);
  }
  const MappedFile file(path);
  return use({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()}, source);
}

}  // namespace

Size ImageInfo::upright_size() const {
  return swaps_sides(orientation) ? Size{stored_size.height, stored_size.width} : stored_size;
}

Image decode_image(std::string_view bytes, std::string_view source) {
  return with_decoder(bytes, source, [](Decoder& decoder, const ImageInfo& info) {
    Image image = decoder.read_pixels(info);
    if (image.channels == 4) lay_over_white(image);
    return turn_upright(std::move(image), info.orientation);
  });
}

Image read_image(const std::filesystem::path& path) { return with_file(path, decode_image); }

Mask decode_mask(std::string_view bytes, std::string_view source) {
  return with_decoder(bytes, source, [](Decoder& decoder, const ImageInfo& info) {
    Image labels = decoder.read_labels(info);
    if (labels.channels == 4) {
      // Transparency says nothing about a label.
      for (size_t i = 3; i < labels.pixels.size(); i += 4) labels.pixels[i] = 255;
      lay_over_white(labels);
    }
    labels = turn_upright(std::move(labels), info.orientation);
    Mask mask = Mask::blank(labels.size());
    for (size_t i = 0; i < mask.pixels.size(); ++i)
      mask.pixels[i] = labels.pixels[i * 3] > 0 ? 1 : 0;
    return mask;
  });
}

Mask read_mask(const std::filesystem::path& path) { return with_file(path, decode_mask); }

ImageInfo probe_image(std::string_view bytes, std::string_view source) {
  return with_decoder(bytes, source, [](Decoder&, const ImageInfo& info) { return info; });
}

ImageInfo probe_image_file(const std::filesystem::path& path) {
  return with_file(path, probe_image);
}

}  // namespace tapetum
