#pragma once

#include <string>
#include <string_view>

namespace tapetum::sam3 {

/// Replaces numeric references such as "&#233;", and the named ones for ASCII, Latin-1 and common
/// punctuation. Anything else stays as it is.
std::u32string unescape_html(std::u32string_view text);

}  // namespace tapetum::sam3
