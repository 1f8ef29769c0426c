#include <bit>
#include <map>

#include "fuzz/target.h"
#include "media/decode.h"
#include "media/orientation.h"

namespace tapetum::fuzz::images {
namespace {

using namespace std::string_literals;

/// A few bytes of runs can honestly describe a huge image, so only the header of one is read.
constexpr int64_t kMostPixels = 1 << 16;

/// An image's file, or a bare EXIF block, which counts as read if it turns its image.
bool read(std::string_view bytes) {
  const int orientation = exif_orientation(bytes);
  expect(orientation >= 1 && orientation <= 8, "an orientation is from 1 to 8");
  if (bytes.starts_with(kExifPrefix)) return orientation != 1;
  return accepts<InputError>([&] {
    const Size size = probe_image(bytes, "an image").upright_size();
    if (int64_t{size.width} * size.height > kMostPixels) return;
    const Image image = decode_image(bytes, "an image");
    expect(image.size() == size && image.channels == 3 &&
               image.pixels.size() == image.row_bytes() * size.height,
           "an image is RGB, of the size that its header gives");
    expect(decode_mask(bytes, "a mask").size() == size, "a mask has its image's size");
  });
}

std::string number(uint32_t value, int length, std::endian order = std::endian::little) {
  std::string bytes;
  for (int i = 0; i < length; ++i)
    bytes += static_cast<char>(value >> 8 * (order == std::endian::big ? length - 1 - i : i));
  return bytes;
}

std::string ramp(size_t length) {
  std::string bytes;
  while (bytes.size() < length) bytes += static_cast<char>(bytes.size() * 37);
  return bytes;
}

/// `header` is the second one, with the palette or the bit masks after it.
std::string bmp_file(const std::string& header, const std::string& pixels) {
  const size_t start = 14 + header.size();
  return "BM" + number(start + pixels.size(), 4) + number(0, 4) + number(start, 4) + header +
         pixels;
}

std::string bmp_header(int height, int bits, int compression) {
  return number(40, 4) + number(5, 4) + number(height, 4) + number(1, 2) + number(bits, 2) +
         number(compression, 4) + std::string(20, 0);
}

Strings bmp_seeds() {
  const std::string palette = ramp(16);
  const std::string core =
      number(12, 4) + number(5, 2) + number(3, 2) + number(1, 2) + number(4, 2);
  const std::string masks = number(0xff, 4) + number(0x7f00, 4) + number(0x3ff0000, 4);
  Strings files = {
      bmp_file(core + palette, ramp(12)), bmp_file(bmp_header(3, 16, 3) + masks, ramp(36)),
      bmp_file(bmp_header(-3, 32, 6) + masks + number(0xfc000000, 4), ramp(60)),
      // A run, three literal pixels, the row's end, a skip, a run and the image's end.
      bmp_file(bmp_header(3, 8, 1) + palette, "\2\1\0\3\1\2\3\0\0\0\0\2\1\1\2\3\0\1"s),
      bmp_file(bmp_header(3, 4, 2) + palette, "\2\x12\0\3\x12\x30\0\0\0\2\1\1\2\x31\0\1"s)};
  for (const int bits : {1, 8, 16, 24, 32})
    files.push_back(bmp_file(bmp_header(3, bits, 0) + palette, ramp(60)));
  return files;
}

enum Tag : uint16_t {
  kWidth = 256,
  kHeight = 257,
  kBits = 258,
  kCompression = 259,
  kPhotometric = 262,
  kStripOffsets = 273,
  kOrientation = 274,
  kSamples = 277,
  kStripRows = 278,
  kStripBytes = 279,
  kPlanes = 284,
  kColourMap = 320,
  kTileWidth = 322,
  kTileHeight = 323,
  kTileOffsets = 324,
  kTileBytes = 325,
  kExtraSamples = 338,
};
using Tags = std::map<Tag, std::vector<uint32_t>>;

/// TIFF's framing, which is EXIF's too: `data` at offset 8, then a directory of 16-bit values.
std::string tagged_file(const Tags& tags, const std::string& data, std::endian order) {
  const size_t directory = 8 + data.size();
  const size_t end = directory + 2 + 12 * tags.size() + 4;
  std::string file = (order == std::endian::big ? "MM" : "II") + number(42, 2, order) +
                     number(directory, 4, order) + data + number(tags.size(), 2, order);
  std::string long_lists;
  for (const auto& [tag, values] : tags) {
    std::string list;
    for (const uint32_t value : values) list += number(value, 2, order);
    if (list.size() > 4) {
      const size_t place = end + long_lists.size();
      long_lists += list;
      list = number(place, 4, order);
    }
    list.resize(4);
    file += number(tag, 2, order) + number(3, 2, order) + number(values.size(), 4, order) + list;
  }
  return file + number(0, 4) + long_lists;
}

/// Of 5×3 pixels, in strips or tiles that all share one block of data.
std::string tiff_file(Tags tags, size_t blocks, const std::string& block,
                      std::endian order = std::endian::little) {
  const bool tiled = tags.contains(kTileWidth);
  tags.insert({{kWidth, {5}}, {kHeight, {3}}, {kBits, {8}}, {kCompression, {1}}, {kSamples, {1}}});
  tags[tiled ? kTileOffsets : kStripOffsets].assign(blocks, 8);
  tags[tiled ? kTileBytes : kStripBytes].assign(blocks, block.size());
  return tagged_file(tags, block, order);
}

Strings tiff_seeds() {
  return {tiff_file({{kPhotometric, {2}}, {kSamples, {3}}, {kStripRows, {2}}, {kOrientation, {6}}},
                    2, ramp(30)),
          tiff_file({{kPhotometric, {2}}, {kSamples, {4}}, {kPlanes, {2}}, {kExtraSamples, {1}}}, 4,
                    ramp(16)),
          tiff_file({{kPhotometric, {0}}, {kSamples, {2}}, {kBits, {16}}, {kExtraSamples, {2}}}, 1,
                    ramp(60), std::endian::big),
          // CMYK, in one run of PackBits.
          tiff_file({{kPhotometric, {5}}, {kSamples, {4}}, {kCompression, {32773}}}, 1, "\xc5\x40"),
          tiff_file({{kPhotometric, {1}}, {kTileWidth, {16}}, {kTileHeight, {16}}, {kWidth, {20}}},
                    2, ramp(256)),
          // libtiff converts these: packed bits, a palette and YCbCr.
          tiff_file({{kPhotometric, {1}}, {kBits, {1}}, {kTileWidth, {16}}, {kTileHeight, {16}}}, 1,
                    ramp(32)),
          tiff_file({{kPhotometric, {3}}, {kBits, {1}}, {kColourMap, {0, 65535, 0, 999, 999, 0}}},
                    1, ramp(4)),
          tiff_file({{kPhotometric, {6}}, {kSamples, {3}}, {kOrientation, {3}}}, 1, ramp(36))};
}

Strings seeds() {
  Strings files = bmp_seeds();
  for (const std::string& file : tiff_seeds()) files.push_back(file);
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    files.push_back(std::string(kExifPrefix) +
                    tagged_file({{kWidth, {5}}, {kOrientation, {8}}}, "", order));
  }
  return files;
}

Strings words() {
  Strings all = words_in("\0\0 \0\1 \0\2 \0\xff \xff\xff\xff\x7f \0\0\0\x80 II+\0 Exif\0\0"s);
  // The heads of entries, since libtiff is not instrumented and so gives the fuzzer no hints.
  for (const int tag : {254, 256, 257, 258, 259, 262, 266, 274, 277,   278,
                        284, 317, 322, 323, 332, 338, 339, 530, 32997, 32998}) {
    for (const int type : {3, 4}) all.push_back(number(tag, 2) + number(type, 2) + number(1, 4));
  }
  return all;
}

const Registration registration({"images", read, seeds, words()});

}  // namespace
}  // namespace tapetum::fuzz::images
