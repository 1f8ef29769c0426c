#include <png.h>
#include <zlib.h>

#include "base/error.h"
#include "media/codecs/codecs.h"
#include "media/codecs/escape.h"
#include "media/codecs/fields.h"
#include "media/orientation.h"

namespace tapetum {
namespace {

Escape& escape_of(png_structp codec) { return *static_cast<Escape*>(png_get_error_ptr(codec)); }
void give_up(png_structp codec, const char* reason) { escape_of(codec).leave(reason); }
void ignore_warning(png_structp /*codec*/, const char* /*text*/) {}

/// libpng would reveal a chunk that follows the pixels only after decoding them.
std::string_view find_chunk(std::string_view file, std::string_view type) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kFrameBytes = 12;  // length, type and checksum
  const Fields fields(file, std::endian::big);
  for (size_t at = kSignatureBytes; fields.holds(at, kFrameBytes);
       at += kFrameBytes + fields.u32(at)) {
    const std::string_view found = file.substr(at + 4, 4);
    if (found == type) return file.substr(at + 8, fields.u32(at));
    if (found == "IEND") break;
  }
  return {};
}

class PngDecoder final : public Decoder {
 public:
  explicit PngDecoder(std::string_view bytes) : bytes_(bytes), unread_(bytes) {}
  ~PngDecoder() override { png_destroy_read_struct(&codec_, &header_, nullptr); }

  ImageInfo read_header() override {
    call([&] {
      codec_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &escape_, give_up, ignore_warning);
      header_ = png_create_info_struct(codec_);
      if (header_ == nullptr) throw std::bad_alloc();
      png_set_read_fn(codec_, &unread_, read);
      // Our own limits give a better message.
      png_set_user_limits(codec_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // Skips text, profiles and all else that does not shape the pixels, without inflating it.
      png_set_keep_unknown_chunks(codec_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(codec_, header_);
    });
    const int type = png_get_color_type(codec_, header_);
    const char* direct_model = (type & PNG_COLOR_MASK_COLOR) != 0 ? "RGB" : "grey";
    return {.format = ImageFormat::kPng,
            .stored_size = checked_size(png_get_image_width(codec_, header_),
                                        png_get_image_height(codec_, header_)),
            .orientation = exif_orientation(find_chunk(bytes_, "eXIf")),
            .colour_model = type == PNG_COLOR_TYPE_PALETTE ? "palette" : direct_model,
            .bit_depth = png_get_bit_depth(codec_, header_),
            .has_alpha = (type & PNG_COLOR_MASK_ALPHA) != 0 ||
                         png_get_valid(codec_, header_, PNG_INFO_tRNS) != 0};
  }

  Image read_pixels(const ImageInfo& info) override {
    call([&] {
      png_set_expand(codec_);
      png_set_strip_16(codec_);
      png_set_gray_to_rgb(codec_);
    });
    return read_rows(info.stored_size);
  }

  Image read_labels(const ImageInfo& info) override {
    call([&] { png_set_packing(codec_); });
    const Image stored = read_rows(info.stored_size);
    const int last_byte = info.bit_depth == 16 ? 1 : 0;
    Image labels = Image::blank(info.stored_size);
    for (size_t i = 0; i < labels.pixels.size() / 3; ++i) {
      const uint8_t* first_channel = &stored.pixels[i * stored.channels];
      labels.pixels[i * 3] = first_channel[0] | first_channel[last_byte];
    }
    return labels;
  }

 private:
  /// The result has a channel for each byte of a pixel.
  Image read_rows(Size size) {
    int passes = 0;
    call([&] {
      passes = png_set_interlace_handling(codec_);
      png_read_update_info(codec_, header_);
    });
    GrowingImage image(size, static_cast<int>(png_get_rowbytes(codec_, header_) / size.width));
    call([&] {
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < size.height; ++y) png_read_row(codec_, image.row(y), nullptr);
      }
    });
    return image.finish();
  }

  template <class Calls>
  void call(const Calls& calls) {
    if (!escape_.attempt(calls)) fail_damaged(ImageFormat::kPng, escape_.reason());
  }

  static void read(png_structp codec, png_bytep out, size_t length) {
    auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(codec));
    if (length > unread.size()) escape_of(codec).leave(kCutShort);
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(out), length));
  }

  std::string_view bytes_;
  std::string_view unread_;
  Escape escape_;
  png_structp codec_ = nullptr;
  png_infop header_ = nullptr;
};

void append(png_structp codec, png_bytep data, size_t length) {
  auto& bytes = *static_cast<std::string*>(png_get_io_ptr(codec));
  escape_of(codec).allocate([&] { bytes.append(reinterpret_cast<const char*>(data), length); });
}

int colour_type(const Image& image) {
  if (image.channels == 1) return PNG_COLOR_TYPE_GRAY;
  return image.channels == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGB_ALPHA;
}

}  // namespace

std::unique_ptr<Decoder> png_decoder(std::string_view bytes) {
  return std::make_unique<PngDecoder>(bytes);
}

std::string encode_png(const Image& image) {
  std::string bytes;
  Escape escape;
  png_structp codec = nullptr;
  png_infop header = nullptr;
  const bool encoded = escape.attempt([&] {
    codec = png_create_write_struct(PNG_LIBPNG_VER_STRING, &escape, give_up, ignore_warning);
    header = png_create_info_struct(codec);
    if (header == nullptr) escape.leave("out of memory");
    png_set_write_fn(codec, &bytes, append, [](png_structp) {});
    png_set_IHDR(codec, header, image.width, image.height, 8, colour_type(image),
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    // Searching for the best filter and for distant matches is slow, and gains little on photos.
    png_set_filter(codec, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_compression_strategy(codec, Z_RLE);
    png_write_info(codec, header);
    for (int y = 0; y < image.height; ++y) png_write_row(codec, image.row(y));
    png_write_end(codec, nullptr);
  });
  png_destroy_write_struct(&codec, &header);
  if (!encoded) fail<Error>("cannot encode a PNG: {}", escape.reason());
  return bytes;
}

}  // namespace tapetum
