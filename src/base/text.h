#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tapetum {

/// Escapes control characters and bytes that are not UTF-8, so that outside text is safe to print.
std::string printable(std::string_view text);
/// `text` made printable, shortened if very long, and put in single quotes. For messages.
std::string quote(std::string_view text);

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
/// As in "148.7 MiB".
std::string format_bytes(uint64_t bytes);

/// A text file's contents as UTF-8: drops a byte-order mark and converts UTF-16.
/// Throws InputError, naming `source`, if UTF-16 is damaged.
std::string decode_text(std::string_view bytes, std::string_view source);
/// Turns CRLF and CR into LF.
std::string with_line_feeds(std::string text);
/// What pasting left in YAML, which an editor hides and a parser blames on another line. Empty, or
/// a clause to end a message with.
std::string blame_pasting(const std::string& text);

}  // namespace tapetum
