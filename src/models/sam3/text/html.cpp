#include "models/sam3/text/html.h"

#include <charconv>
#include <map>
#include <optional>

#include "models/sam3/text/cleaning.h"

namespace tapetum::sam3 {
namespace {

/// From U+00A0 onwards.
constexpr std::string_view kLatin1Names =
    "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn "
    "sup2 sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave "
    "Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml "
    "ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN "
    "szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute ecirc euml igrave "
    "iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute "
    "ucirc uuml yacute thorn yuml ";

std::map<std::string_view, char32_t> named_characters() {
  std::map<std::string_view, char32_t> named = {
      {"amp", U'&'},   {"lt", U'<'},    {"gt", U'>'},    {"quot", U'"'},   {"apos", U'\''},
      {"ndash", U'–'}, {"mdash", U'—'}, {"lsquo", U'‘'}, {"rsquo", U'’'},  {"ldquo", U'“'},
      {"rdquo", U'”'}, {"euro", U'€'},  {"trade", U'™'}, {"hellip", U'…'}, {"bull", U'•'}};
  char32_t code = 0xa0;
  for (std::string_view rest = kLatin1Names; !rest.empty();
       rest.remove_prefix(rest.find(' ') + 1)) {
    named[rest.substr(0, rest.find(' '))] = code++;
  }
  return named;
}

/// From what lies between the "&" and the ";".
std::optional<char32_t> referenced(std::string_view name) {
  if (!name.starts_with('#')) {
    static const std::map<std::string_view, char32_t> named = named_characters();
    const auto found = named.find(name);
    return found == named.end() ? std::nullopt : std::optional(found->second);
  }
  const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
  name.remove_prefix(is_hex ? 2 : 1);
  uint32_t code = 0;
  const auto [end, error] =
      std::from_chars(name.data(), name.data() + name.size(), code, is_hex ? 16 : 10);
  if (error != std::errc() || end != name.data() + name.size()) return std::nullopt;
  const bool exists = code > 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return exists ? code : U'\ufffd';
}

}  // namespace

std::u32string unescape_html(std::u32string_view text) {
  constexpr size_t kLongestReference = 12;
  std::u32string plain;
  while (!text.empty()) {
    const size_t end = text[0] == U'&' ? text.substr(0, kLongestReference).find(U';') : text.npos;
    const auto code =
        end == text.npos ? std::nullopt : referenced(to_utf8(text.substr(1, end - 1)));
    plain += code.value_or(text[0]);
    text.remove_prefix(code ? end + 1 : 1);
  }
  return plain;
}

}  // namespace tapetum::sam3
