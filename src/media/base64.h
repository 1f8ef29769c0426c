#pragma once

#include <string>
#include <string_view>

namespace tapetum {

/// RFC 4648's standard alphabet, padded, on one line.
std::string encode_base64(std::string_view bytes);

/// Takes either alphabet, with or without padding and whitespace. Throws InputError otherwise.
std::string decode_base64(std::string_view text);

}  // namespace tapetum
