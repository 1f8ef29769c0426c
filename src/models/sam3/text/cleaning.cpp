#include "models/sam3/text/cleaning.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "models/sam3/text/html.h"

namespace tapetum::sam3 {
namespace {

/// What Windows-1252 has at 0x80 to 0x9f.
constexpr std::u32string_view kWindows1252 =
    U"€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ";
static_assert(kWindows1252.size() == 32);

bool within(char32_t code, char32_t first, char32_t last) { return code >= first && code <= last; }

std::optional<std::u32string> from_utf8(std::string_view bytes) {
  std::u32string text;
  while (!bytes.empty()) {
    utf8proc_int32_t code = 0;
    const auto size =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(bytes.data()), std::ssize(bytes), &code);
    if (size <= 0) return std::nullopt;
    text.push_back(code);
    bytes.remove_prefix(size);
  }
  return text;
}

std::u32string normalised(std::u32string_view text, int options) {
  if (text.empty()) return {};
  const std::string bytes = to_utf8(text);
  uint8_t* mapped = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const uint8_t*>(bytes.data()), std::ssize(bytes), &mapped,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<uint8_t, decltype(&std::free)> owner(mapped, std::free);
  if (size < 0) throw std::bad_alloc();
  return from_utf8({reinterpret_cast<const char*>(mapped), static_cast<size_t>(size)}).value();
}

/// Real text all but never turns into UTF-8 when it is written as Windows-1252. What does, such as
/// "CAFÉ…", gives rare letters, which are therefore not believed.
std::u32string without_mojibake(const std::u32string& text) {
  std::string bytes;
  for (const char32_t code : text) {
    const size_t place = kWindows1252.find(code);
    if (code > 0xff && place == std::u32string_view::npos) return text;
    bytes.push_back(static_cast<char>(code > 0xff ? 0x80 + place : code));
  }
  const auto is_rare = [](char32_t code) {
    return within(code, 0x180, 0x37f) || within(code, 0x480, 0x5cf) || within(code, 0x680, 0x7ff);
  };
  const std::optional<std::u32string> repaired = from_utf8(bytes);
  return repaired && std::none_of(repaired->begin(), repaired->end(), is_rare) ? *repaired : text;
}

bool is_control(char32_t code) {
  return code < 0x09 || code == 0x0b || within(code, 0x0e, 0x1f) || code == 0x7f ||
         within(code, 0x206a, 0x206f) || code == 0xfeff || within(code, 0xfff9, 0xfffc);
}

std::u32string plain_form(char32_t code) {
  if (within(code, 0x80, 0x9f)) code = kWindows1252[code - 0x80];
  if (is_control(code)) return {};
  if (code == U'ʼ' || within(code, U'‘', U'‛')) return U"'";
  if (within(code, U'“', U'‟')) return U"\"";
  // Its compatibility form would also shorten the s.
  if (code == U'ﬅ') return U"ſt";
  const bool is_ligature = within(code, U'Ĳ', U'ĳ') || code == U'ŉ' || within(code, U'Ǆ', U'ǌ') ||
                           within(code, U'Ǳ', U'ǳ') || within(code, U'ﬀ', U'ﬆ');
  const bool has_other_width = within(code, 0xff01, 0xffef);
  if (is_ligature || has_other_width) return normalised({&code, 1}, UTF8PROC_COMPAT);
  return {code};
}

std::u32string repaired_once(const std::u32string& text) {
  std::u32string plain;
  for (const char32_t code : without_mojibake(unescape_html(text))) plain += plain_form(code);
  return normalised(plain, 0);
}

bool is_in(char32_t code, std::initializer_list<utf8proc_category_t> categories) {
  return std::count(categories.begin(), categories.end(), utf8proc_category(code)) > 0;
}

/// Whether a capital sigma here ends a word, by Unicode's Final_Sigma condition.
bool ends_word(std::u32string_view text, size_t place) {
  const auto has_cased_first = [](auto next, const auto& end) {
    next = std::find_if_not(next, end, [](char32_t code) {
      return is_in(code, {UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME, UTF8PROC_CATEGORY_CF,
                          UTF8PROC_CATEGORY_LM, UTF8PROC_CATEGORY_SK}) ||
             std::u32string_view(U"'.:·").find(code) != std::u32string_view::npos;
    });
    if (next == end) return false;
    const auto code = static_cast<utf8proc_int32_t>(*next);
    return utf8proc_tolower(code) != utf8proc_toupper(code) ||
           is_in(code, {UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LL});
  };
  return has_cased_first(text.rend() - place, text.rend()) &&
         !has_cased_first(text.begin() + place + 1, text.end());
}

std::u32string lower_case(std::u32string_view text) {
  std::u32string lower;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == U'İ') {
      lower += U"i\u0307";
    } else {
      lower += text[i] == U'Σ' && ends_word(text, i) ? U'ς' : utf8proc_tolower(text[i]);
    }
  }
  return lower;
}

}  // namespace

std::u32string clean_text(std::string_view text) {
  std::optional<std::u32string> codes = from_utf8(text);
  if (!codes) fail<InputError>("the text {} is not UTF-8", quote(text));
  // One repair may uncover another.
  constexpr int kMostRounds = 8;
  for (int round = 0; round < kMostRounds; ++round) {
    std::u32string repaired = repaired_once(*codes);
    if (repaired == *codes) break;
    codes = std::move(repaired);
  }
  return lower_case(*codes);
}

Character kind_of(char32_t code) {
  if (within(code, 0x09, 0x0d) ||
      is_in(code, {UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZL, UTF8PROC_CATEGORY_ZP})) {
    return Character::kSpace;
  }
  const char group = utf8proc_category_string(code)[0];
  return group == 'L' ? Character::kLetter : group == 'N' ? Character::kNumber : Character::kOther;
}

std::string to_utf8(std::u32string_view text) {
  std::string bytes;
  for (const char32_t code : text) {
    std::array<uint8_t, 4> encoded{};
    bytes.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(code, encoded.data()));
  }
  return bytes;
}

}  // namespace tapetum::sam3
