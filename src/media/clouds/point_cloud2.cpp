#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "media/clouds/cloud_files.h"

namespace tapetum {
namespace {

/// Plain CDR, where each number is aligned to its size from the end of a four-byte preamble.
class CdrReader {
 public:
  explicit CdrReader(std::string_view bytes) {
    if (bytes.size() < 4 || bytes[0] != 0 || (bytes[1] != 0 && bytes[1] != 1)) {
      fail<InputError>("it is not a message in CDR");
    }
    big_endian_ = bytes[1] == 0;
    bytes_ = bytes.substr(4);
  }

  uint8_t byte() { return take(1)[0]; }

  uint32_t word() {
    next_ = round_up(next_, 4);
    const std::string_view digits = take(4);
    uint32_t word = 0;
    for (int i = 0; i < 4; ++i)
      word = word << 8 | static_cast<uint8_t>(digits[big_endian_ ? i : 3 - i]);
    return word;
  }

  std::string_view sequence() { return take(word()); }

  std::string text() {
    const std::string_view bytes = sequence();
    return std::string(bytes.substr(0, bytes.find('\0')));
  }

 private:
  std::string_view take(int64_t count) {
    if (next_ + count > std::ssize(bytes_)) {
      fail<InputError>("it is cut off, or is not a sensor_msgs/msg/PointCloud2");
    }
    next_ += count;
    return bytes_.substr(next_ - count, count);
  }

  std::string_view bytes_;
  int64_t next_ = 0;
  bool big_endian_ = false;
};

}  // namespace

PointCloud2Message parse_point_cloud2(std::string_view bytes) {
  CdrReader in(bytes);
  PointCloud2Message message;
  message.stamp_ns = static_cast<int32_t>(in.word()) * int64_t{1'000'000'000};
  message.stamp_ns += in.word();
  message.frame_id = in.text();
  PointRecords& records = message.records;
  records.height = in.word();
  records.width = in.word();
  for (uint32_t left = in.word(); left > 0; --left) {
    CloudField& field = records.fields.emplace_back();
    field.name = in.text();
    field.offset = in.word();
    field.dtype = point_field_type(in.byte(), field.name);
    in.word();  // Its count: only a field's first number is ever read.
  }
  records.big_endian = in.byte() != 0;
  records.point_step = in.word();
  records.row_step = in.word();
  records.data = in.sequence();
  return message;
}

}  // namespace tapetum
