#pragma once

#include <string>
#include <string_view>

namespace tapetum::sam3 {

/// Text as CLIP's tokenizer wants it: repaired, composed (NFC) and in lower case. The repairs undo
/// HTML's escapes, UTF-8 that was read as Windows-1252, ligatures, full-width forms and curly
/// quotes, and drop control characters. Throws InputError unless the text is UTF-8.
std::u32string clean_text(std::string_view text);

enum class Character { kSpace, kLetter, kNumber, kOther };
Character kind_of(char32_t code);

std::string to_utf8(std::u32string_view text);

}  // namespace tapetum::sam3
