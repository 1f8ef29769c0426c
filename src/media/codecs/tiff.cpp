#include <algorithm>
#include <array>
#include <span>

#include "base/error.h"
#include "base/storage.h"
#include "media/codecs/codecs.h"
#include "media/codecs/tiff_file.h"
#include "media/colour.h"
#include "media/orientation.h"

namespace tapetum {
namespace {

constexpr int kMostSamples = 8;
/// Writers pad a small image to their usual tile, which is seldom over 1024 pixels a side.
constexpr int64_t kMostPaddedTilePixels = int64_t{2048} * 2048;

enum class Alpha { kNone, kStraight, kPremultiplied };

/// How a TIFF's first page keeps its pixels.
struct Layout {
  Size size;
  /// A tile, or a strip as wide as the image.
  Size block;
  bool tiled = false;
  bool planar = false;
  int photometric = 0;
  int samples = 1;
  int bits = 1;
  Alpha alpha = Alpha::kNone;
  int alpha_sample = 0;

  bool is_grey() const {
    return photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_MINISWHITE;
  }

  int colour_samples() const {
    if (is_grey() || photometric == PHOTOMETRIC_PALETTE) return 1;
    return photometric == PHOTOMETRIC_SEPARATED ? 4 : 3;
  }

  /// These are converted here, because libtiff's conversion drops alpha from several of them.
  bool is_plain() const {
    return (bits == 8 || bits == 16) && samples >= colour_samples() &&
           (is_grey() || photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_SEPARATED);
  }

  const char* colour_model() const {
    if (colour_samples() == 1) return is_grey() ? "grey" : "palette";
    if (photometric == PHOTOMETRIC_SEPARATED) return "CMYK";
    if (photometric == PHOTOMETRIC_YCBCR) return "YCbCr";
    return photometric == PHOTOMETRIC_CIELAB ? "Lab" : "RGB";
  }
};

void read_alpha(const TiffFile& file, Layout& layout) {
  uint16_t count = 0;
  uint16_t* kinds = nullptr;
  TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  for (int i = count - 1; i >= 0; --i) {
    if (kinds[i] == EXTRASAMPLE_UNSPECIFIED) continue;
    layout.alpha = kinds[i] == EXTRASAMPLE_ASSOCALPHA ? Alpha::kPremultiplied : Alpha::kStraight;
    layout.alpha_sample = layout.samples - count + i;
  }
}

Layout read_layout(const TiffFile& file) {
  const auto wide_tag = [&](uint32_t number) { return file.tag<uint32_t>(number, 0); };
  Layout layout;
  layout.size = checked_size(wide_tag(TIFFTAG_IMAGEWIDTH), wide_tag(TIFFTAG_IMAGELENGTH));
  layout.tiled = TIFFIsTiled(file.get()) != 0;
  const uint32_t height = layout.size.height;
  layout.block = layout.tiled
                     ? checked_size(wide_tag(TIFFTAG_TILEWIDTH), wide_tag(TIFFTAG_TILELENGTH))
                     : checked_size(layout.size.width,
                                    std::min(file.tag(TIFFTAG_ROWSPERSTRIP, height), height));
  layout.planar = file.tag<uint16_t>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  layout.samples = file.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  layout.bits = file.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  layout.photometric = file.tag<uint16_t>(
      TIFFTAG_PHOTOMETRIC, layout.samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  read_alpha(file, layout);
  return layout;
}

void check_supported(const TiffFile& file, const Layout& layout) {
  // Raw files are TIFFs whose first page is a thumbnail, which would pass for the photo.
  if ((file.tag<uint32_t>(TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE) != 0 ||
      layout.photometric == PHOTOMETRIC_CFA) {
    fail_unsupported("a camera's raw file, or a TIFF that opens with a preview");
  }
  const auto format = file.tag<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) {
    fail_unsupported("a TIFF of signed or floating-point samples");
  }
  const auto compression = file.tag<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  if (TIFFIsCODECConfigured(compression) == 0) {
    fail_unsupported(fmt::format("a TIFF of compression type {}", compression));
  }
  // A tile is decoded whole, so its size would slip past any limit on the image's. Rounding both
  // sides up to powers of two makes it less than four times as large.
  const auto pixels_in = [](Size size) { return int64_t{size.width} * size.height; };
  if (pixels_in(layout.block) > std::max(kMostPaddedTilePixels, 4 * pixels_in(layout.size))) {
    fail_unsupported(fmt::format("a TIFF of {}x{} pixels in tiles of {}x{}", layout.size.width,
                                 layout.size.height, layout.block.width, layout.block.height));
  }
  std::array<char, 1024> reason{};
  const bool convertible = layout.is_plain() || (layout.alpha == Alpha::kNone &&
                                                 TIFFRGBAImageOK(file.get(), reason.data()) != 0);
  if (!convertible || layout.samples > kMostSamples) {
    fail_unsupported(
        fmt::format("a TIFF with {}-bit samples, {} to a pixel, of photometric type {}",
                    layout.bits, layout.samples, layout.photometric));
  }
}

/// One strip or tile of a plain layout, with all of its planes.
class Block {
 public:
  Block(const TiffFile& file, const Layout& layout)
      : file_(file),
        layout_(layout),
        planes_(layout.planar ? layout.samples : 1),
        pixel_bytes_(layout.samples / planes_ * layout.bits / 8),
        plane_bytes_(pixel_bytes_ * layout.block.width * layout.block.height),
        buffer_(plane_bytes_ * planes_) {}

  void load(int left, int top, int rows) {
    TIFF* tiff = file_.get();
    const tmsize_t wanted =
        layout_.tiled ? plane_bytes_ : pixel_bytes_ * layout_.block.width * rows;
    for (int plane = 0; plane < planes_; ++plane) {
      std::byte* out = buffer_.data() + plane * plane_bytes_;
      const tmsize_t got =
          layout_.tiled
              ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), out, wanted)
              : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), out, wanted);
      file_.check(got == wanted);
    }
  }

  void convert_row(int64_t y, int width, uint8_t* out) const {
    for (int x = 0; x < width; ++x, out += 3) {
      const size_t pixel = y * layout_.block.width + x;
      const uint8_t alpha =
          layout_.alpha == Alpha::kNone ? 255 : sample(pixel, layout_.alpha_sample);
      for (int channel = 0; channel < 3; ++channel) {
        out[channel] = over_white(light(pixel, channel), alpha);
      }
    }
  }

 private:
  /// The upper 8 bits. libtiff has put 16-bit samples in this machine's order.
  uint8_t sample(size_t pixel, int index) const {
    const size_t step = layout_.planar ? plane_bytes_ : layout_.bits / 8;
    const std::byte* at = buffer_.data() + pixel * pixel_bytes_ + index * step;
    return layout_.bits == 8 ? static_cast<uint8_t>(*at)
                             : *reinterpret_cast<const uint16_t*>(at) >> 8;
  }

  uint8_t light(size_t pixel, int channel) const {
    if (layout_.photometric == PHOTOMETRIC_RGB) return sample(pixel, channel);
    if (layout_.photometric == PHOTOMETRIC_MINISBLACK) return sample(pixel, 0);
    if (layout_.photometric == PHOTOMETRIC_MINISWHITE) return 255 - sample(pixel, 0);
    return light_under_ink(sample(pixel, channel), sample(pixel, 3));
  }

  uint8_t over_white(uint8_t value, uint8_t alpha) const {
    if (alpha == 255) return value;
    if (layout_.alpha == Alpha::kStraight) return blend(255, value, alpha);
    // Premultiplied ink has already faded to bare paper.
    const bool is_ink = layout_.photometric == PHOTOMETRIC_SEPARATED ||
                        layout_.photometric == PHOTOMETRIC_MINISWHITE;
    return is_ink ? value : std::min(value + 255 - alpha, 255);
  }

  const TiffFile& file_;
  Layout layout_;
  int planes_;
  size_t pixel_bytes_;
  size_t plane_bytes_;
  Buffer buffer_;
};

Image read_plain(const TiffFile& file, const Layout& layout) {
  GrowingImage image(layout.size, 3);
  Block block(file, layout);
  for (int top = 0; top < layout.size.height; top += layout.block.height) {
    const int rows = std::min(layout.block.height, layout.size.height - top);
    for (int left = 0; left < layout.size.width; left += layout.block.width) {
      const int columns = std::min(layout.block.width, layout.size.width - left);
      block.load(left, top, rows);
      for (int y = 0; y < rows; ++y) block.convert_row(y, columns, image.row(top + y) + 3 * left);
    }
  }
  return image.finish();
}

/// Leaves palettes, packed bits, YCbCr and Lab to libtiff.
Image read_converted(const TiffFile& file, const Layout& layout) {
  TIFFRGBAImage reader{};
  std::array<char, 1024> reason{};
  if (TIFFRGBAImageBegin(&reader, file.get(), 1, reason.data()) == 0) {
    fail_damaged(ImageFormat::kTiff, reason.data());
  }
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> end(&reader, TIFFRGBAImageEnd);
  // libtiff can mirror but not turn, so ask it for the rows as they are stored.
  reader.req_orientation = reader.orientation;
  const int width = layout.size.width;
  GrowingImage image(layout.size, 3);
  const Buffer band(sizeof(uint32_t) * width * std::min(layout.block.height, layout.size.height));
  auto* const packed = reinterpret_cast<uint32_t*>(band.data());
  for (int top = 0; top < layout.size.height; top += layout.block.height) {
    const int rows = std::min(layout.block.height, layout.size.height - top);
    reader.row_offset = top;
    file.check(TIFFRGBAImageGet(&reader, packed, width, rows) != 0);
    for (int y = 0; y < rows; ++y) {
      uint8_t* out = image.row(top + y);
      for (const uint32_t pixel : std::span(packed + int64_t{y} * width, width)) {
        *out++ = TIFFGetR(pixel);
        *out++ = TIFFGetG(pixel);
        *out++ = TIFFGetB(pixel);
      }
    }
  }
  return image.finish();
}

class TiffDecoder final : public Decoder {
 public:
  explicit TiffDecoder(std::string_view bytes) : file_(bytes), layout_(read_layout(file_)) {}

  ImageInfo read_header() override {
    check_supported(file_, layout_);
    return {.format = ImageFormat::kTiff,
            .stored_size = layout_.size,
            .orientation = orientation_or_default(file_.tag<uint16_t>(TIFFTAG_ORIENTATION, 1)),
            .colour_model = layout_.colour_model(),
            .bit_depth = layout_.bits,
            .has_alpha = layout_.alpha != Alpha::kNone};
  }

  Image read_pixels(const ImageInfo& /*info*/) override {
    return layout_.is_plain() ? read_plain(file_, layout_) : read_converted(file_, layout_);
  }

 private:
  TiffFile file_;
  Layout layout_;
};

}  // namespace

std::unique_ptr<Decoder> tiff_decoder(std::string_view bytes) {
  return std::make_unique<TiffDecoder>(bytes);
}

}  // namespace tapetum
