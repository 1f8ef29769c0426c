#pragma once

// Builds image files of the varieties that the library reads but does not write.

#include <string>
#include <vector>

#include "media/image.h"

namespace tapetum::test {

struct JpegOptions {
  bool progressive = false;
  bool arithmetic = false;
  /// These two are for four-channel pixels, which are written as they are.
  bool ycck = false;
  bool adobe_marker = true;
};

std::string jpeg_file(const Image& image, const JpegOptions& options = {});
/// Adds an APP1 segment after the start marker.
std::string with_app1(const std::string& jpeg, const std::string& payload);

struct PngHeader {
  int64_t width = 1;
  int64_t height = 1;
  int depth = 8;
  int colour_type = 2;
  bool interlaced = false;
};

std::string png_chunk(const std::string& type, const std::string& data);
/// `rows` are unfiltered, and the chunks go before and after them.
std::string png_file(const PngHeader& header, const std::vector<std::string>& rows,
                     const std::string& before = "", const std::string& after = "");

std::string riff_chunk(const std::string& type, const std::string& data);
std::string lossless_webp_chunk(const Image& image);
std::string extended_webp_file(Size canvas, int flags, const std::string& chunks);

struct TiffOptions {
  int photometric = 2;
  /// 16-bit samples get a low byte that must not show.
  int bits = 8;
  int compression = 1;
  int orientation = 1;
  /// The kind of the last sample, if it is an extra one.
  int extra_sample = -1;
  int sample_format = 1;
  int subfile_type = 0;
  bool tiled = false;
  bool planar = false;
  const char* mode = "wl";
};

/// Has one sample for each of the image's channels. A palette maps index i to (i, 255 - i, 7).
std::string tiff_file(const Image& image, const TiffOptions& options = {});

struct BmpHeader {
  int width = 1;
  int height = 1;
  int bits = 24;
  int compression = 0;
  int length = 40;
};

/// `table` holds the palette or the bit masks.
std::string bmp_file(const BmpHeader& header, const std::string& table, const std::string& pixels);

}  // namespace tapetum::test
