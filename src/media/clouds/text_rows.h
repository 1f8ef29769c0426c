#pragma once

#include <string_view>
#include <vector>

#include "media/clouds/cloud.h"

/// The text that PCD and PLY files have in common. Lines end in LF or CRLF.
namespace tapetum::cloud_text {

/// Removes one line from `text` and returns its words, so that what follows may be binary.
std::vector<std::string_view> take_line(std::string_view& text);

/// Throws InputError, naming `what`, unless the word is a whole number from 0 to `most`.
int64_t count_in(std::string_view word, std::string_view what, int64_t most = INT32_MAX);

/// Removes `points` lines of `columns` numbers from `text`, and unpacks them as float32 records
/// with these fields. Blank lines are passed over.
PointCloud take_points(std::string_view& text, int64_t points, int64_t columns,
                       std::vector<CloudField> fields);

}  // namespace tapetum::cloud_text
