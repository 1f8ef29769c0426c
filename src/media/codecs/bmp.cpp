#include <algorithm>
#include <array>
#include <bit>

#include "base/arithmetic.h"
#include "base/error.h"
#include "media/codecs/codecs.h"
#include "media/codecs/fields.h"
#include "media/colour.h"

namespace tapetum {
namespace {

constexpr size_t kFileHeaderBytes = 14;
// The second header is known by its length.
constexpr size_t kCoreHeaderBytes = 12;
constexpr size_t kInfoHeaderBytes = 40;
constexpr size_t kAlphaHeaderBytes = 56;

enum Compression : uint8_t { kNone = 0, kRle8 = 1, kRle4 = 2, kBitFields = 3, kAlphaBitFields = 6 };

[[noreturn]] void fail_bmp(std::string_view reason) { fail_damaged(ImageFormat::kBmp, reason); }

/// One channel's bits within a pixel.
class BitField {
 public:
  BitField(uint32_t mask = 0) : shift_(std::countr_zero(mask) % 32), most_(mask >> shift_) {}

  int bits() const { return std::popcount(most_); }

  uint8_t operator()(uint32_t pixel) const {
    const uint64_t value = pixel >> shift_ & most_;
    return most_ == 255 || most_ == 0 ? value : value * 255 / most_;
  }

 private:
  int shift_;
  uint32_t most_;
};

class BmpDecoder final : public Decoder {
 public:
  explicit BmpDecoder(std::string_view bytes) : file_(bytes, std::endian::little) {}

  ImageInfo read_header() override {
    const size_t header_bytes = file_.u32(14);
    const bool is_core = header_bytes == kCoreHeaderBytes;
    if (!is_core && header_bytes < kInfoHeaderBytes) fail_unsupported("an OS/2 BMP");
    require(kFileHeaderBytes, header_bytes);
    const int64_t width = is_core ? file_.u16(18) : static_cast<int32_t>(file_.u32(18));
    const int64_t height = is_core ? file_.u16(20) : static_cast<int32_t>(file_.u32(22));
    size_ = checked_size(width, std::abs(height));
    top_down_ = height < 0;
    bits_ = file_.u16(is_core ? 24 : 28);
    compression_ = is_core ? 0 : file_.u32(30);
    if (!is_supported()) {
      fail_unsupported(fmt::format("a {}-bit BMP of compression type {}", bits_, compression_));
    }
    start_ = file_.u32(10);
    if (start_ < kFileHeaderBytes + header_bytes) fail_bmp("its pixels overlap its header");
    if (has_palette()) {
      read_palette(kFileHeaderBytes + header_bytes, is_core ? 3 : 4);
    } else {
      read_bit_fields(header_bytes);
    }
    return {.format = ImageFormat::kBmp,
            .stored_size = size_,
            .colour_model = has_palette() ? "palette" : "RGB",
            .bit_depth = has_palette() ? bits_ : fields_[0].bits(),
            .has_alpha = fields_[3].bits() > 0};
  }

  Image read_pixels(const ImageInfo& info) override {
    if (compression_ == kRle8 || compression_ == kRle4) return read_runs();
    const size_t used = ceil_div(int64_t{size_.width} * bits_, 8);
    const size_t stride = round_up(used, 4);
    require(start_, stride * (size_.height - 1) + used);
    Image image = Image::blank(size_, info.has_alpha ? 4 : 3);
    for (int y = 0; y < size_.height; ++y)
      read_row(start_ + y * stride, image.channels, row(image, y));
    if (info.has_alpha) ignore_unused_alpha(image);
    return image;
  }

 private:
  void require(size_t offset, size_t length) const {
    if (!file_.holds(offset, length)) fail_bmp(kCutShort);
  }

  bool has_palette() const { return bits_ <= 8; }
  uint8_t* row(Image& image, int y) const {
    return image.row(top_down_ ? y : size_.height - 1 - y);
  }

  bool is_supported() const {
    if (compression_ == kNone) return bits_ == 24 || (std::has_single_bit(bits_) && bits_ <= 32);
    if (compression_ == kRle8) return bits_ == 8;
    if (compression_ == kRle4) return bits_ == 4;
    return (compression_ == kBitFields || compression_ == kAlphaBitFields) &&
           (bits_ == 16 || bits_ == 32);
  }

  /// The palette is whatever lies before the pixels. Colours that it lacks are black.
  void read_palette(size_t offset, size_t entry_bytes) {
    const size_t count = std::min((start_ - offset) / entry_bytes, palette_.size());
    if (count == 0) fail_bmp("it has no palette");
    for (size_t i = 0; i < count; ++i, offset += entry_bytes) {
      palette_[i] = {file_.u8(offset + 2), file_.u8(offset + 1), file_.u8(offset)};
    }
  }

  void read_bit_fields(size_t header_bytes) {
    if (compression_ != kNone) {
      const bool has_alpha = compression_ == kAlphaBitFields || header_bytes >= kAlphaHeaderBytes;
      const size_t masks = kFileHeaderBytes + kInfoHeaderBytes;
      for (int i = 0; i < (has_alpha ? 4 : 3); ++i) fields_[i] = file_.u32(masks + 4 * i);
    } else if (bits_ == 16) {
      fields_ = {0x7c00, 0x03e0, 0x001f, 0};
    } else {
      fields_ = {0xff0000, 0x00ff00, 0x0000ff, 0};
    }
  }

  /// The `index`th palette index from `offset`. The leftmost is in a byte's highest bits.
  const Rgb& colour_at(size_t offset, int index) const {
    const int bit = index * bits_;
    return palette_[file_.u8(offset + bit / 8) >> (8 - bits_ - bit % 8) & ((1 << bits_) - 1)];
  }

  void read_row(size_t offset, int channels, uint8_t* out) const {
    const int pixel_bytes = bits_ / 8;
    for (int x = 0; x < size_.width; ++x, out += channels) {
      if (has_palette()) {
        std::copy_n(colour_at(offset, x).data(), 3, out);
      } else {
        const uint32_t pixel = file_.number(offset + x * pixel_bytes, pixel_bytes);
        for (int channel = 0; channel < channels; ++channel) out[channel] = fields_[channel](pixel);
      }
    }
  }

  /// Some programs declare alpha and leave it all zero. Browsers show those files as opaque.
  static void ignore_unused_alpha(Image& image) {
    for (size_t i = 3; i < image.pixels.size(); i += 4) {
      if (image.pixels[i] != 0) return;
    }
    for (size_t i = 3; i < image.pixels.size(); i += 4) image.pixels[i] = 255;
  }

  /// Calls `paint(x, y, colour)` for each pixel that the runs cover.
  template <class Paint>
  void walk_runs(const Paint& paint) const {
    enum Code : uint8_t { kEndOfRow, kEndOfImage, kSkip };
    int64_t x = 0;
    int64_t y = 0;
    const auto emit = [&](size_t offset, int count, int period) {
      for (int i = 0; i < count && x < size_.width; ++i)
        paint(x++, y, colour_at(offset, i % period));
    };
    for (size_t at = start_; y < size_.height - 1 || (y < size_.height && x < size_.width);) {
      require(at, 2);
      const int count = file_.u8(at);
      const int code = file_.u8(at + 1);
      size_t operand_bytes = 0;
      if (count > 0) {
        emit(at + 1, count, 8 / bits_);
      } else if (code == kEndOfImage) {
        return;
      } else if (code == kEndOfRow) {
        x = 0;
        ++y;
      } else if (code == kSkip) {
        operand_bytes = 2;
        x += file_.u8(at + 2);
        y += file_.u8(at + 3);
      } else {
        operand_bytes = round_up(ceil_div(code * bits_, 8), 2);
        emit(at + 2, code, code);
      }
      require(at, 2 + operand_bytes);
      at += 2 + operand_bytes;
    }
  }

  Image read_runs() const {
    // A dry run finds a file that is cut short before its pixels are allocated.
    walk_runs([](int, int, const Rgb&) {});
    Image image = Image::blank(size_);
    for (size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = palette_[0][i % 3];
    walk_runs([&](int x, int y, const Rgb& colour) {
      std::copy(colour.begin(), colour.end(), row(image, y) + 3 * x);
    });
    return image;
  }

  Fields file_;
  Size size_;
  bool top_down_ = false;
  uint16_t bits_ = 0;
  uint32_t compression_ = kNone;
  size_t start_ = 0;
  std::array<Rgb, 256> palette_{};
  std::array<BitField, 4> fields_;
};

}  // namespace

std::unique_ptr<Decoder> bmp_decoder(std::string_view bytes) {
  return std::make_unique<BmpDecoder>(bytes);
}

}  // namespace tapetum
