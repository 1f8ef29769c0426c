#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>

#include "base/error.h"
#include "media/codecs/codecs.h"
#include "media/orientation.h"

namespace tapetum {
namespace {

constexpr float kWebpQuality = 90;

/// Treats a still image as an animation's first frame, which is how the demuxer presents it.
class WebpDecoder final : public Decoder {
 public:
  explicit WebpDecoder(std::string_view bytes)
      : data_{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()} {}

  ~WebpDecoder() override {
    WebPDemuxReleaseIterator(&frame_);
    WebPDemuxDelete(demuxer_);
  }

  ImageInfo read_header() override {
    WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
    demuxer_ = WebPDemuxPartial(&data_, &state);
    if (demuxer_ == nullptr || state != WEBP_DEMUX_DONE ||
        WebPDemuxGetFrame(demuxer_, 1, &frame_) == 0) {
      fail_damaged(ImageFormat::kWebp,
                   state == WEBP_DEMUX_PARSE_ERROR ? "its chunks are malformed" : kCutShort);
    }
    const Size canvas = checked_size(WebPDemuxGetI(demuxer_, WEBP_FF_CANVAS_WIDTH),
                                     WebPDemuxGetI(demuxer_, WEBP_FF_CANVAS_HEIGHT));
    WebPBitstreamFeatures features{};
    check(WebPGetFeatures(frame_.fragment.bytes, frame_.fragment.size, &features));
    constexpr int kLossless = 2;
    return {.format = ImageFormat::kWebp,
            .stored_size = canvas,
            .orientation = orientation(),
            .colour_model = features.format == kLossless ? "RGB" : "YCbCr",
            .has_alpha = frame_.has_alpha != 0 || canvas != Size{frame_.width, frame_.height}};
  }

  Image read_pixels(const ImageInfo& info) override {
    // The canvas starts transparent, and the demuxer has checked that the frame lies within it.
    Image image = Image::blank(info.stored_size, info.has_alpha ? 4 : 3);
    const size_t offset = frame_.y_offset * image.row_bytes() + frame_.x_offset * image.channels;
    WebPDecoderConfig config;
    if (WebPInitDecoderConfig(&config) == 0) fail<Error>("libwebp is of an unexpected version");
    config.output.colorspace = info.has_alpha ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = {.rgba = image.pixels.data() + offset,
                            .stride = static_cast<int>(image.row_bytes()),
                            .size = image.pixels.size() - offset};
    check(WebPDecode(frame_.fragment.bytes, frame_.fragment.size, &config));
    return image;
  }

 private:
  static void check(VP8StatusCode status) {
    if (status == VP8_STATUS_OK) return;
    if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
    fail_damaged(ImageFormat::kWebp, "its pixels cannot be decoded");
  }

  int orientation() const {
    WebPChunkIterator exif{};
    if (WebPDemuxGetChunk(demuxer_, "EXIF", 1, &exif) == 0) return 1;
    const std::string_view block(reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size);
    WebPDemuxReleaseChunkIterator(&exif);
    return exif_orientation(block);
  }

  WebPData data_;
  WebPDemuxer* demuxer_ = nullptr;
  WebPIterator frame_{};
};

Image grey_to_rgb(const Image& grey) {
  Image rgb = Image::blank(grey.size());
  for (size_t i = 0; i < rgb.pixels.size(); ++i) rgb.pixels[i] = grey.pixels[i / 3];
  return rgb;
}

}  // namespace

std::unique_ptr<Decoder> webp_decoder(std::string_view bytes) {
  return std::make_unique<WebpDecoder>(bytes);
}

std::string encode_webp(const Image& image) {
  if (image.width > WEBP_MAX_DIMENSION || image.height > WEBP_MAX_DIMENSION) {
    fail<InputError>("WebP holds at most {} pixels a side, not {}x{}; use PNG", WEBP_MAX_DIMENSION,
                     image.width, image.height);
  }
  if (image.channels == 1) return encode_webp(grey_to_rgb(image));
  const auto encode = image.channels == 4 ? WebPEncodeRGBA : WebPEncodeRGB;
  uint8_t* bytes = nullptr;
  const size_t length = encode(image.pixels.data(), image.width, image.height, image.row_bytes(),
                               kWebpQuality, &bytes);
  const std::unique_ptr<uint8_t, decltype(&WebPFree)> owner(bytes, WebPFree);
  if (length == 0) fail<Error>("cannot encode a {}x{} WebP; use PNG", image.width, image.height);
  return {reinterpret_cast<const char*>(bytes), length};
}

}  // namespace tapetum
