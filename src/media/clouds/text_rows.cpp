#include "media/clouds/text_rows.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/error.h"
#include "base/limits.h"
#include "base/number_text.h"
#include "base/text.h"

namespace tapetum::cloud_text {
namespace {

bool is_gap(char c) { return c == ' ' || c == '\t' || c == '\r'; }

/// Reads the number at `next`, and returns its end. Null if there is none.
const char* read_number(const char* next, const char* end, float& number) {
  if (*next == '+') ++next;
  std::from_chars_result parsed = std::from_chars(next, end, number);
  if (parsed.ec == std::errc::result_out_of_range) {
    double wide = 0;
    parsed = std::from_chars(next, end, wide);
    number = static_cast<float>(wide);
  }
  const bool is_whole = parsed.ptr == end || is_gap(*parsed.ptr) || *parsed.ptr == '\n';
  return parsed.ec == std::errc() && is_whole ? parsed.ptr : nullptr;
}

/// Removes a line, and returns how many numbers it has. Those that fit go into `row`.
int64_t take_numbers(std::string_view& text, std::span<float> row, int64_t point) {
  const char* next = text.data();
  const char* const end = next + text.size();
  int64_t count = 0;
  while ((next = std::find_if_not(next, end, is_gap)) != end && *next != '\n') {
    float number = 0;
    const char* const after = read_number(next, end, number);
    if (after == nullptr) {
      const std::string_view rest(next, end);
      fail<InputError>("point {} has {} in place of a number", point + 1,
                       quote(rest.substr(0, rest.find_first_of(" \t\r\n"))));
    }
    if (count < std::ssize(row)) row[count] = number;
    ++count;
    next = after;
  }
  text = {next == end ? end : next + 1, end};
  return count;
}

}  // namespace

std::vector<std::string_view> take_line(std::string_view& text) {
  const size_t length = std::min(text.substr(0, kLongestCloudLine + 1).find('\n'), text.size());
  if (!text.substr(length).starts_with('\n') &&
      trim(text.substr(0, length)).find('\r') != std::string_view::npos) {
    fail<InputError>("its lines end in CR alone; save it with LF or CRLF");
  }
  if (length > kLongestCloudLine) {
    fail<InputError>("a line of its header is over {} long", format_bytes(kLongestCloudLine));
  }
  const char* next = text.data();
  const char* const end = next + length;
  text.remove_prefix(std::min(length + 1, text.size()));
  std::vector<std::string_view> words;
  while ((next = std::find_if_not(next, end, is_gap)) != end) {
    const char* const after = std::find_if(next, end, is_gap);
    words.emplace_back(next, after);
    next = after;
  }
  return words;
}

int64_t count_in(std::string_view word, std::string_view what, int64_t most) {
  const int64_t count = parse_exactly<int64_t>(word).value_or(-1);
  if (count < 0 || count > most) {
    fail<InputError>("{} must be a whole number from 0 to {}, not {}", what, most, quote(word));
  }
  return count;
}

PointCloud take_points(std::string_view& text, int64_t points, int64_t columns,
                       std::vector<CloudField> fields) {
  check_point_count(points);
  // Each number takes a digit and a gap.
  if (points * columns > std::ssize(text) / 2 + 1) {
    fail<InputError>("it promises {} points, but is too short for them; it is cut off", points);
  }
  std::vector<float> numbers(points * columns);
  for (int64_t point = 0; point < points;) {
    if (text.empty())
      fail<InputError>("it ends after {} of {} points; it is cut off", point, points);
    const int64_t count =
        take_numbers(text, std::span(numbers).subspan(point * columns, columns), point);
    if (count == 0) continue;
    if (count != columns) {
      fail<InputError>("point {} has {} numbers, not {}", point + 1, count, columns);
    }
    ++point;
  }
  return unpack_cloud(
      {.data = {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float)},
       .fields = std::move(fields),
       .point_step = columns * int64_t{sizeof(float)},
       .width = points,
       .big_endian = std::endian::native == std::endian::big});
}

}  // namespace tapetum::cloud_text
