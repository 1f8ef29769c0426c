#include "media/codecs/tiff_file.h"

#include <algorithm>
#include <cstdio>
#include <mutex>

#include "media/codecs/codecs.h"

namespace tapetum {
namespace {

thread_local TiffFile* open_file = nullptr;

TiffFile& file_of(thandle_t handle) { return *static_cast<TiffFile*>(handle); }

/// libtiff only warns when JPEG or fax data runs out, and shows a lost palette's indices as grey.
bool loses_pixels(std::string_view message) {
  return message.find("Premature") != message.npos || message.starts_with("Corrupt JPEG") ||
         message.starts_with(R"(IO error during reading of "ColorMap")");
}

}  // namespace

// Before libtiff 4.5 handlers belong to the whole process, so others' messages are passed on.
void TiffFile::capture_messages() {
  static TIFFErrorHandler earlier[2] = {};
  static constexpr auto route = [](bool is_warning, const char* module, const char* format,
                                   va_list arguments) {
    if (open_file != nullptr) {
      open_file->note(format, arguments, is_warning);
    } else if (earlier[is_warning] != nullptr) {
      earlier[is_warning](module, format, arguments);
    }
  };
  earlier[0] = TIFFSetErrorHandler([](const char* module, const char* format, va_list arguments) {
    route(false, module, format, arguments);
  });
  earlier[1] = TIFFSetWarningHandler([](const char* module, const char* format, va_list arguments) {
    route(true, module, format, arguments);
  });
}

void TiffFile::note(const char* format, va_list arguments, bool is_warning) {
  if (complaint_[0] != '\0') return;
  std::vsnprintf(complaint_.data(), complaint_.size(), format, arguments);
  if (is_warning && !loses_pixels(complaint_.data())) complaint_[0] = '\0';
}

TiffFile::TiffFile(std::string_view bytes) : bytes_(bytes) {
  static std::once_flag captured;
  std::call_once(captured, capture_messages);
  const auto read = [](thandle_t handle, void* out, tmsize_t length) -> tmsize_t {
    TiffFile& file = file_of(handle);
    const size_t start = std::min<uint64_t>(file.position_, file.bytes_.size());
    const size_t count = file.bytes_.copy(static_cast<char*>(out), length, start);
    file.position_ += count;
    return count;
  };
  const auto seek = [](thandle_t handle, toff_t offset, int whence) -> toff_t {
    TiffFile& file = file_of(handle);
    if (whence == SEEK_CUR) offset += file.position_;
    if (whence == SEEK_END) offset += file.bytes_.size();
    return file.position_ = offset;
  };
  const auto map = [](thandle_t handle, void** data, toff_t* length) {
    *data = const_cast<char*>(file_of(handle).bytes_.data());
    *length = file_of(handle).bytes_.size();
    return 1;
  };
  const auto size = [](thandle_t handle) -> toff_t { return file_of(handle).bytes_.size(); };
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto close = [](thandle_t) { return 0; };
  const auto unmap = [](thandle_t, void*, toff_t) {};

  open_file = this;
  handle_ = TIFFClientOpen("image", "r", this, read, write, seek, close, size, map, unmap);
  if (handle_ == nullptr) {
    open_file = nullptr;
    check(false);
  }
  // Bad tags that libtiff could do without are no reason to refuse the pixels.
  if (!loses_pixels(complaint_.data())) complaint_[0] = '\0';
}

TiffFile::~TiffFile() {
  TIFFClose(handle_);
  open_file = nullptr;
}

void TiffFile::check(bool succeeded) const {
  if (complaint_[0] != '\0') fail_damaged(ImageFormat::kTiff, complaint_.data());
  if (!succeeded) fail_damaged(ImageFormat::kTiff, kCutShort);
}

}  // namespace tapetum
