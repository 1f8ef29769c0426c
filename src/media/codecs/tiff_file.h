#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <string_view>

namespace tapetum {

/// A libtiff handle on bytes in memory, whose complaints are kept instead of printed.
/// A thread may have one at a time.
class TiffFile {
 public:
  /// Throws InputError unless the first directory can be read.
  explicit TiffFile(std::string_view bytes);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile();

  TIFF* get() const { return handle_; }

  /// A tag of one value, whose type T must be the one that libtiff gives it.
  template <class T>
  T tag(uint32_t number, T absent) const {
    TIFFGetField(handle_, number, &absent);
    return absent;
  }

  /// Throws InputError if a call failed, or if libtiff has made up pixels for missing data.
  void check(bool succeeded) const;

 private:
  static void capture_messages();
  void note(const char* format, va_list arguments, bool is_warning);

  std::string_view bytes_;
  uint64_t position_ = 0;
  std::array<char, 200> complaint_{};
  TIFF* handle_ = nullptr;
};

}  // namespace tapetum
