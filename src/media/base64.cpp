#include "media/base64.h"

#include <array>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/text.h"

namespace tapetum {
namespace {

constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr uint8_t kSpace = 64;
constexpr uint8_t kInvalid = 65;

constexpr std::array<uint8_t, 256> kDigits = [] {
  std::array<uint8_t, 256> digits{};
  digits.fill(kInvalid);
  for (size_t i = 0; i < kAlphabet.size(); ++i) digits[static_cast<uint8_t>(kAlphabet[i])] = i;
  for (const uint8_t space : {' ', '\t', '\r', '\n'}) digits[space] = kSpace;
  digits['-'] = digits['+'];
  digits['_'] = digits['/'];
  return digits;
}();

}  // namespace

std::string encode_base64(std::string_view bytes) {
  std::string text(ceil_div(bytes.size(), 3) * 4, '=');
  char* out = text.data();
  uint32_t held = 0;
  int bits = 0;
  for (const uint8_t byte : bytes) {
    held = held << 8 | byte;
    for (bits += 8; bits >= 6; bits -= 6) *out++ = kAlphabet[held >> (bits - 6) & 63];
  }
  if (bits > 0) *out = kAlphabet[held << (6 - bits) & 63];
  return text;
}

std::string decode_base64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of("= \t\r\n") + 1);
  std::string bytes;
  bytes.reserve(text.size() / 4 * 3 + 2);
  uint32_t held = 0;
  int bits = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const uint8_t digit = kDigits[static_cast<uint8_t>(text[i])];
    if (digit == kSpace) continue;
    if (digit == kInvalid) {
      fail<InputError>("character {}, {}, is not base64", i + 1, quote(text.substr(i, 1)));
    }
    held = held << 6 | digit;
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes.push_back(static_cast<char>(held >> bits));
  }
  if (bits == 6) fail<InputError>("the base64 text is cut short");
  return bytes;
}

}  // namespace tapetum
