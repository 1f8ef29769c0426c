#include "media/codecs/codecs.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace tapetum {

void fail_damaged(ImageFormat format, std::string_view reason) {
  fail<InputError>("its {} data is damaged or incomplete ({}); copy or export it again",
                   name_of(format), printable(reason));
}

void fail_unsupported(std::string_view variety) {
  fail<InputError>("it is {}, which Tapetum does not read; export it as an ordinary PNG or JPEG",
                   variety);
}

uint8_t* GrowingImage::row(int64_t y) {
  const size_t needed = image_.row_bytes() * (y + 1);
  if (image_.pixels.size() < needed) image_.pixels.resize(needed);
  return image_.row(y);
}

Image GrowingImage::finish() {
  row(image_.height - 1);
  return std::move(image_);
}

}  // namespace tapetum
