#include "models/sam3/text/tokenizer.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "models/sam3/text/cleaning.h"
#include "models/sam3/text/merges.h"

namespace tapetum::sam3 {
namespace {

constexpr int64_t kBytes = 256;
constexpr std::u32string_view kStartMark = U"<start_of_text>";
constexpr std::u32string_view kEndMark = U"<end_of_text>";

/// The length of the piece that `text` starts with: a mark, a contraction, a run of letters, one
/// digit, or a run of anything else.
size_t piece_length(std::u32string_view text) {
  constexpr std::array<std::u32string_view, 10> kWhole = {
      kStartMark, kEndMark, U"'s", U"'ſ", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"};
  for (const std::u32string_view whole : kWhole) {
    if (text.starts_with(whole)) return whole.size();
  }
  const Character kind = kind_of(text[0]);
  if (kind == Character::kNumber) return 1;
  return std::find_if(text.begin(), text.end(), [&](char32_t c) { return kind_of(c) != kind; }) -
         text.begin();
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& path, int64_t vocabulary)
    : vocabulary_(vocabulary) {
  // Visible bytes come first and spell themselves; the others are spelt from U+0100 on.
  std::unordered_map<std::string, int64_t> ids;
  int64_t next = 0;
  char32_t stand_in = 0x100;
  for (const bool visible : {true, false}) {
    for (char32_t byte = 0; byte < kBytes; ++byte) {
      if (((byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad)) != visible) continue;
      const std::string spelling = to_utf8(std::u32string(1, visible ? byte : stand_in++));
      ids[spelling + "</w>"] = kBytes + next;
      ids[spelling] = byte_ids_[byte] = next++;
    }
  }
  next = 2 * kBytes;
  for (const auto& [first, second] : read_merges(path, start_id() - next)) {
    if (!ids.contains(first) || !ids.contains(second)) {
      fail<ModelError>(
          "the vocabulary {} is not CLIP's: it merges {} and {}, one of which it lacks",
          quote(path.native()), quote(first), quote(second));
    }
    merged_[key_of(ids[first], ids[second])] = next;
    ids[first + second] = next++;
  }
}

std::vector<int64_t> Tokenizer::encode(std::string_view text) const {
  const std::u32string cleaned = clean_text(text);
  std::vector<int64_t> ids;
  for (std::u32string_view rest = cleaned; !rest.empty();) {
    const std::u32string_view piece = rest.substr(0, piece_length(rest));
    rest.remove_prefix(piece.size());
    if (piece == kStartMark || piece == kEndMark) {
      ids.push_back(piece == kStartMark ? start_id() : end_id());
    } else if (kind_of(piece[0]) != Character::kSpace) {
      encode_word(to_utf8(piece), ids);
    }
  }
  return ids;
}

void Tokenizer::encode_word(std::string_view word, std::vector<int64_t>& ids) const {
  std::vector<int64_t> parts;
  for (const char byte : word) parts.push_back(byte_ids_[static_cast<uint8_t>(byte)]);
  parts.back() += kBytes;
  const auto merge_at = [&](size_t i) {
    if (i + 1 >= parts.size()) return vocabulary_;
    const auto found = merged_.find(key_of(parts[i], parts[i + 1]));
    return found == merged_.end() ? vocabulary_ : found->second;
  };
  for (;;) {
    int64_t soonest = vocabulary_;
    for (size_t i = 0; i < parts.size(); ++i) soonest = std::min(soonest, merge_at(i));
    if (soonest == vocabulary_) break;
    size_t kept = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const bool merges = merge_at(i) == soonest;
      parts[kept++] = merges ? soonest : parts[i];
      if (merges) ++i;
    }
    parts.resize(kept);
  }
  ids.insert(ids.end(), parts.begin(), parts.end());
}

}  // namespace tapetum::sam3
