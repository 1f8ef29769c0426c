#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/error.h"

namespace tapetum::pytorch {

/// Takes fields from the front of some bytes. Throws ModelError where they run out.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, uint64_t start = 0) : rest_(bytes) { take(start); }

  bool empty() const { return rest_.empty(); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw ModelError("it is cut off or damaged; download it again");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// Little-endian.
  template <class Number>
  Number number() {
    Number value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  /// Without its end.
  std::string_view line() {
    const std::string_view text = take(rest_.find('\n'));
    take(1);
    return text;
  }

 private:
  std::string_view rest_;
};

}  // namespace tapetum::pytorch
