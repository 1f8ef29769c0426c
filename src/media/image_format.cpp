#include "media/image_format.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace tapetum {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kConvert =
    "convert it to PNG or JPEG, for example with ImageMagick's `convert IN out.png`";

bool has(std::string_view bytes, size_t offset, std::initializer_list<std::string_view> choices) {
  const std::string_view rest = bytes.substr(std::min(offset, bytes.size()));
  return std::any_of(choices.begin(), choices.end(),
                     [&](std::string_view choice) { return rest.starts_with(choice); });
}

struct Refusal {
  std::string_view kind;
  std::string_view advice = kConvert;
};

/// HEIC and AVIF share a container, whose first box lists the brands that the file follows.
std::optional<Refusal> refusal_by_brand(std::string_view bytes) {
  if (!has(bytes, 4, {"ftyp"})) return std::nullopt;
  const auto lists = [&](std::initializer_list<std::string_view> brands) {
    for (size_t offset = 8; offset < static_cast<uint8_t>(bytes[3]); offset += 4) {
      if (has(bytes, offset, brands)) return true;
    }
    return false;
  };
  if (lists({"avif", "avis"})) {
    return Refusal{"an AVIF image", "convert it, for example with `avifdec IN out.png`"};
  }
  if (lists({"heic", "heix", "hevc", "hevx", "mif1", "msf1"})) {
    return Refusal{"a HEIC image", "convert it, for example with `heif-convert IN out.jpg`"};
  }
  return std::nullopt;
}

std::optional<Refusal> refusal_of_picture(std::string_view bytes) {
  if (has(bytes, 0, {"GIF87a", "GIF89a"})) return Refusal{"a GIF image"};
  if (has(bytes, 0, {"\xff\x0a", "\0\0\0\x0cJXL "sv})) {
    return Refusal{"a JPEG XL image", "convert it, for example with `djxl IN out.png`"};
  }
  if (has(bytes, 0, {"\xff\x4f\xff\x51", "\0\0\0\x0cjP  "sv})) return Refusal{"a JPEG 2000 image"};
  if (has(bytes, 0, {"8BPS"})) return Refusal{"a Photoshop document"};
  if (has(bytes, 0, {"v/1\x01"})) return Refusal{"an OpenEXR image"};
  if (has(bytes, 0, {"P1", "P2", "P3", "P4", "P5", "P6"}) && has(bytes, 2, {"\n", "\r", " "})) {
    return Refusal{"a Netpbm image"};
  }
  return refusal_by_brand(bytes);
}

std::optional<Refusal> refusal_of_document(std::string_view bytes) {
  if (has(bytes, 0, {"%PDF-"})) {
    return Refusal{"a PDF document", "render a page, for example with `pdftoppm -png IN out`"};
  }
  if (has(bytes, 0, {"version https://git-lfs"})) {
    return Refusal{"a Git LFS pointer", "fetch the image itself with `git lfs pull`"};
  }
  const std::string start = to_lower(bytes.substr(0, 1024));
  const auto mentions = [&](std::string_view text) { return start.find(text) != start.npos; };
  if (mentions("<html") || mentions("<!doctype html")) {
    return Refusal{"an HTML page", "download the image itself, not the page that shows it"};
  }
  if (mentions("<svg")) {
    return Refusal{"an SVG drawing", "render it, for example with `rsvg-convert IN -o out.png`"};
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(ImageFormat format) {
  constexpr std::string_view kNames[] = {"JPEG", "PNG", "WebP", "TIFF", "BMP"};
  return kNames[static_cast<int>(format)];
}

std::optional<ImageFormat> sniff_image_format(std::string_view bytes) {
  if (has(bytes, 0, {"\xff\xd8\xff"})) return ImageFormat::kJpeg;
  if (has(bytes, 0, {"\x89PNG"})) return ImageFormat::kPng;
  if (has(bytes, 0, {"RIFF"}) && has(bytes, 8, {"WEBP"})) return ImageFormat::kWebp;
  if (has(bytes, 0, {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv})) return ImageFormat::kTiff;
  // Two letters prove little, so also expect the upper bytes of a small header length.
  if (has(bytes, 0, {"BM"}) && has(bytes, 15, {"\0\0\0"sv})) return ImageFormat::kBmp;
  return std::nullopt;
}

bool looks_like_image(std::string_view bytes) {
  return sniff_image_format(bytes) || refusal_of_picture(bytes);
}

ImageFormat require_image_format(std::string_view bytes) {
  if (const auto format = sniff_image_format(bytes)) return *format;
  if (bytes.empty()) fail<InputError>("it is empty; copy or download it again");
  auto refusal = refusal_of_picture(bytes);
  if (!refusal) refusal = refusal_of_document(bytes);
  if (refusal) {
    fail<InputError>("it is {}, which Tapetum does not read; {}", refusal->kind, refusal->advice);
  }
  fail<InputError>("it is not a JPEG, PNG, WebP, TIFF or BMP image; it begins with {}",
                   quote(bytes.substr(0, 12)));
}

}  // namespace tapetum
