// jpeglib.h uses FILE and size_t without including their header, and jerror.h needs jpeglib.h.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <vector>

#include "base/error.h"
#include "base/limits.h"
#include "media/codecs/codecs.h"
#include "media/codecs/escape.h"
#include "media/colour.h"
#include "media/orientation.h"

namespace tapetum {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr int kJpegQuality = 92;

/// Keeps libjpeg from printing or exiting, and from painting grey where data is missing.
class JpegErrors : public jpeg_error_mgr {
 public:
  JpegErrors() : jpeg_error_mgr() {
    jpeg_std_error(this);
    error_exit = give_up;
    emit_message = [](j_common_ptr codec, int level) {
      if (level < 0 && !of(codec).is_harmless()) give_up(codec);
    };
  }

  static JpegErrors& of(j_common_ptr codec) { return *static_cast<JpegErrors*>(codec->err); }

  Escape escape;
  bool end_marker_is_optional = false;

 private:
  static void give_up(j_common_ptr codec) {
    const int code = codec->err->msg_code;
    if (code == JWRN_JPEG_EOF) of(codec).escape.leave(kCutShort);
    std::array<char, JMSG_LENGTH_MAX> text{};
    codec->err->format_message(codec, text.data());
    of(codec).escape.leave(text.data());
  }

  bool is_harmless() const {
    return msg_code == JWRN_EXTRANEOUS_DATA || msg_code == JWRN_JFIF_MAJOR ||
           msg_code == JWRN_ADOBE_XFORM || msg_code == JWRN_NOT_SEQUENTIAL ||
           (msg_code == JWRN_JPEG_EOF && end_marker_is_optional);
  }
};

class JpegDecoder final : public Decoder {
 public:
  explicit JpegDecoder(std::string_view bytes) : bytes_(bytes) {
    codec_.err = &errors_;
    scan_limit_.progress_monitor = [](j_common_ptr codec) {
      if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > kMostJpegScans) {
        // Leaving runs no destructors.
        static const std::string reason = fmt::format("it has over {} scans", kMostJpegScans);
        JpegErrors::of(codec).escape.leave(reason);
      }
    };
  }

  ~JpegDecoder() override { jpeg_destroy_decompress(&codec_); }

  ImageInfo read_header() override {
    call([&] {
      jpeg_create_decompress(&codec_);
      codec_.progress = &scan_limit_;
      jpeg_mem_src(&codec_, reinterpret_cast<const uint8_t*>(bytes_.data()), bytes_.size());
      jpeg_save_markers(&codec_, kExifMarker, 0xffff);
      jpeg_read_header(&codec_, TRUE);
    });
    check_precision();
    return {.format = ImageFormat::kJpeg,
            .stored_size = checked_size(codec_.image_width, codec_.image_height),
            .orientation = orientation(),
            .colour_model = colour_model()};
  }

  Image read_pixels(const ImageInfo& info) override {
    const bool is_ink = codec_.out_color_space == JCS_CMYK;
    if (!is_ink) codec_.out_color_space = JCS_RGB;
    GrowingImage image(info.stored_size, 3);
    std::vector<uint8_t> ink(is_ink ? info.stored_size.width * 4 : 0);
    call([&] {
      // A lone Huffman scan complains for itself if it lacks any bits that it needs.
      errors_.end_marker_is_optional = !codec_.arith_code && !jpeg_has_multiple_scans(&codec_);
      jpeg_start_decompress(&codec_);
      while (codec_.output_scanline < codec_.output_height) {
        uint8_t* row = image.row(codec_.output_scanline);
        uint8_t* target = is_ink ? ink.data() : row;
        jpeg_read_scanlines(&codec_, &target, 1);
        if (is_ink) convert_ink(ink, row);
      }
    });
    return image.finish();
  }

 private:
  template <class Calls>
  void call(const Calls& calls) {
    if (errors_.escape.attempt(calls)) return;
    const int code = errors_.msg_code;
    if (code == JERR_IMAGE_TOO_BIG) checked_size(codec_.image_width, codec_.image_height);
    if (code == JERR_BAD_PRECISION) check_precision();
    if (code == JERR_SOF_UNSUPPORTED) fail_unsupported("a lossless or hierarchical JPEG");
    if (code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    fail_damaged(ImageFormat::kJpeg, errors_.escape.reason());
  }

  void check_precision() const {
    if (codec_.data_precision == 8) return;
    fail_unsupported(fmt::format("a JPEG of {}-bit samples", codec_.data_precision));
  }

  int orientation() const {
    for (jpeg_saved_marker_ptr saved = codec_.marker_list; saved != nullptr; saved = saved->next) {
      const std::string_view block(reinterpret_cast<const char*>(saved->data), saved->data_length);
      if (block.starts_with(kExifPrefix)) return exif_orientation(block);
    }
    return 1;
  }

  const char* colour_model() const {
    // clang-format off
    switch (codec_.jpeg_color_space) {
      case JCS_GRAYSCALE: return "grey";
      case JCS_RGB: return "RGB";
      case JCS_YCbCr: return "YCbCr";
      case JCS_CMYK: return "CMYK";
      case JCS_YCCK: return "YCCK";
      default: fail_unsupported(fmt::format("a JPEG of {} channels", codec_.num_components));
    }
    // clang-format on
  }

  void convert_ink(const std::vector<uint8_t>& ink, uint8_t* out) const {
    // Files with Adobe's marker store 255 for no ink.
    const uint8_t inversion = codec_.saw_Adobe_marker ? 255 : 0;
    for (size_t i = 0; i < ink.size(); i += 4) {
      for (int channel = 0; channel < 3; ++channel) {
        *out++ = light_under_ink(ink[i + channel] ^ inversion, ink[i + 3] ^ inversion);
      }
    }
  }

  std::string_view bytes_;
  JpegErrors errors_;
  jpeg_progress_mgr scan_limit_{};
  jpeg_decompress_struct codec_{};
};

/// Collects libjpeg's output in a string.
class JpegSink : public jpeg_destination_mgr {
 public:
  JpegSink() : jpeg_destination_mgr() {
    init_destination = [](j_compress_ptr codec) { grow(codec); };
    empty_output_buffer = grow;
    term_destination = [](j_compress_ptr codec) {
      of(codec).bytes.resize(of(codec).bytes.size() - codec->dest->free_in_buffer);
    };
  }

  std::string bytes;

 private:
  static JpegSink& of(j_compress_ptr codec) { return *static_cast<JpegSink*>(codec->dest); }

  static boolean grow(j_compress_ptr codec) {
    constexpr size_t kStep = size_t{64} << 10;
    JpegSink& sink = of(codec);
    static_cast<JpegErrors*>(codec->err)->escape.allocate([&] { sink.bytes.append(kStep, '\0'); });
    sink.next_output_byte = reinterpret_cast<uint8_t*>(&sink.bytes[sink.bytes.size() - kStep]);
    sink.free_in_buffer = kStep;
    return TRUE;
  }
};

}  // namespace

std::unique_ptr<Decoder> jpeg_decoder(std::string_view bytes) {
  return std::make_unique<JpegDecoder>(bytes);
}

std::string encode_jpeg(const Image& image) {
  if (image.channels == 4) fail<InputError>("JPEG cannot hold transparency; use PNG or WebP");
  JpegErrors errors;
  JpegSink sink;
  jpeg_compress_struct codec{};
  codec.err = &errors;
  const bool encoded = errors.escape.attempt([&] {
    jpeg_create_compress(&codec);
    codec.dest = &sink;
    codec.image_width = image.width;
    codec.image_height = image.height;
    codec.input_components = image.channels;
    codec.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, kJpegQuality, TRUE);
    // Colour at full resolution keeps thin outlines from bleeding.
    codec.comp_info[0].h_samp_factor = codec.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&codec, TRUE);
    for (int y = 0; y < image.height; ++y) {
      auto* row = const_cast<uint8_t*>(image.row(y));
      jpeg_write_scanlines(&codec, &row, 1);
    }
    jpeg_finish_compress(&codec);
  });
  jpeg_destroy_compress(&codec);
  if (!encoded) fail<Error>("cannot encode a JPEG: {}", errors.escape.reason());
  return std::move(sink.bytes);
}

}  // namespace tapetum
