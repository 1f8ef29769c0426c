#include "image_files.h"

#include <tiffio.h>
#include <webp/encode.h>
#include <zlib.h>

// clang-format off
#include <cstdio>
#include <jpeglib.h>
// clang-format on

#include "base/files.h"
#include "pictures.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

constexpr auto kBig = std::endian::big;
constexpr Size kTile = {16, 16};
constexpr int kStripRows = 8;

const Bytef* bytes_of(const std::string& text) {
  return reinterpret_cast<const Bytef*>(text.data());
}

void describe_tiff(TIFF* tiff, const Image& image, const TiffOptions& options) {
  const std::pair<int, int> tags[] = {
      {TIFFTAG_IMAGEWIDTH, image.width},
      {TIFFTAG_IMAGELENGTH, image.height},
      {TIFFTAG_SAMPLESPERPIXEL, image.channels},
      {TIFFTAG_BITSPERSAMPLE, options.bits},
      {TIFFTAG_PHOTOMETRIC, options.photometric},
      {TIFFTAG_COMPRESSION, options.compression},
      {TIFFTAG_ORIENTATION, options.orientation},
      {TIFFTAG_SAMPLEFORMAT, options.sample_format},
      {TIFFTAG_SUBFILETYPE, options.subfile_type},
      {TIFFTAG_PLANARCONFIG, options.planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG}};
  for (const auto& [tag, value] : tags) TIFFSetField(tiff, tag, value);
  if (options.tiled) {
    TIFFSetField(tiff, TIFFTAG_TILEWIDTH, kTile.width);
    TIFFSetField(tiff, TIFFTAG_TILELENGTH, kTile.height);
  } else {
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, kStripRows);
  }
  const uint16_t kind = options.extra_sample;
  if (options.extra_sample >= 0) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &kind);
  if (options.photometric == PHOTOMETRIC_PALETTE) {
    uint16_t map[3][256];
    for (int i = 0; i < 256; ++i) {
      map[0][i] = i * 257;
      map[1][i] = (255 - i) * 257;
      map[2][i] = 7 * 257;
    }
    TIFFSetField(tiff, TIFFTAG_COLORMAP, map[0], map[1], map[2]);
  }
}

std::vector<uint8_t> tiff_block(const Image& image, const TiffOptions& options, int plane, int left,
                                int top, Size block) {
  std::vector<uint8_t> bytes;
  for (int y = top; y < top + block.height; ++y) {
    for (int x = left; x < left + block.width; ++x) {
      for (int channel = 0; channel < image.channels; ++channel) {
        if (options.planar && channel != plane) continue;
        if (options.bits == 16) bytes.push_back(0x5a);
        const bool inside = x < image.width && y < image.height;
        bytes.push_back(inside ? image.row(y)[x * image.channels + channel] : 0);
      }
    }
  }
  return bytes;
}

}  // namespace

std::string jpeg_file(const Image& image, const JpegOptions& options) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct codec{};
  codec.err = jpeg_std_error(&errors);
  jpeg_create_compress(&codec);
  uint8_t* data = nullptr;
  unsigned long length = 0;
  jpeg_mem_dest(&codec, &data, &length);
  codec.image_width = image.width;
  codec.image_height = image.height;
  codec.input_components = image.channels;
  codec.in_color_space = image.channels == 4 ? JCS_CMYK : JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, 100, TRUE);
  if (options.ycck) jpeg_set_colorspace(&codec, JCS_YCCK);
  if (options.progressive) jpeg_simple_progression(&codec);
  if (options.arithmetic) codec.arith_code = TRUE;
  if (!options.adobe_marker) codec.write_Adobe_marker = FALSE;
  jpeg_start_compress(&codec, TRUE);
  for (int y = 0; y < image.height; ++y) {
    auto* row = const_cast<uint8_t*>(image.row(y));
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  jpeg_destroy_compress(&codec);
  std::string bytes(data, data + length);
  std::free(data);
  return bytes;
}

std::string with_app1(const std::string& jpeg, const std::string& payload) {
  return jpeg.substr(0, 2) + "\xff\xe1" + field(payload.size() + 2, 2, kBig) + payload +
         jpeg.substr(2);
}

std::string png_chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  return field(data.size(), 4, kBig) + body + field(crc32(0, bytes_of(body), body.size()), 4, kBig);
}

std::string png_file(const PngHeader& header, const std::vector<std::string>& rows,
                     const std::string& before, const std::string& after) {
  std::string raw;
  for (const std::string& row : rows) raw += '\0' + row;
  uLongf length = compressBound(raw.size());
  std::string packed(length, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &length, bytes_of(raw), raw.size());
  const std::string fields = field(header.width, 4, kBig) + field(header.height, 4, kBig) +
                             field(header.depth, 1) + field(header.colour_type, 3) +
                             field(header.interlaced ? 1 : 0, 1);
  return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", fields) + before +
         png_chunk("IDAT", packed.substr(0, length)) + after + png_chunk("IEND", "");
}

std::string riff_chunk(const std::string& type, const std::string& data) {
  return type + field(data.size(), 4) + data + std::string(data.size() % 2, '\0');
}

std::string lossless_webp_chunk(const Image& image) {
  const auto encode = image.channels == 4 ? WebPEncodeLosslessRGBA : WebPEncodeLosslessRGB;
  uint8_t* data = nullptr;
  const size_t length =
      encode(image.pixels.data(), image.width, image.height, image.row_bytes(), &data);
  std::string chunk(data + 12, data + length);
  WebPFree(data);
  return chunk;
}

std::string extended_webp_file(Size canvas, int flags, const std::string& chunks) {
  const std::string header =
      field(flags, 4) + field(canvas.width - 1, 3) + field(canvas.height - 1, 3);
  return riff_chunk("RIFF", "WEBP" + riff_chunk("VP8X", header) + chunks);
}

std::string tiff_file(const Image& image, const TiffOptions& options) {
  const TempFolder folder;
  TIFF* tiff = TIFFOpen((folder / "a.tif").c_str(), options.mode);
  describe_tiff(tiff, image, options);
  const Size step = options.tiled ? kTile : Size{image.width, kStripRows};
  const auto write = options.tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
  int index = 0;
  for (int plane = 0; plane < (options.planar ? image.channels : 1); ++plane) {
    for (int top = 0; top < image.height; top += step.height) {
      const int rows = options.tiled ? step.height : std::min(step.height, image.height - top);
      for (int left = 0; left < image.width; left += step.width) {
        std::vector<uint8_t> block =
            tiff_block(image, options, plane, left, top, {step.width, rows});
        EXPECT_GT(write(tiff, index++, block.data(), block.size()), 0);
      }
    }
  }
  TIFFClose(tiff);
  return read_file(folder / "a.tif", kMostImageFileBytes);
}

std::string bmp_file(const BmpHeader& header, const std::string& table, const std::string& pixels) {
  const int side_bytes = header.length == 12 ? 2 : 4;
  std::string info = field(header.length, 4) + field(header.width, side_bytes) +
                     field(header.height, side_bytes) + field(1, 2) + field(header.bits, 2) +
                     field(header.compression, 4);
  info.resize(std::min(header.length, 40));
  info += table;
  info.resize(std::max<size_t>(info.size(), header.length));
  const size_t start = 14 + info.size();
  return "BM" + field(start + pixels.size(), 8) + field(start, 4) + info + pixels;
}

}  // namespace tapetum::test
