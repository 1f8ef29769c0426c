#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tapetum::sam3 {

/// CLIP's byte-pair tokenizer. Its ids are the 256 bytes, the same at a word's end, one for each
/// merge, and the marks that start and end a text.
class Tokenizer {
 public:
  /// Reads the merges from `path`. Throws ModelError unless they make a vocabulary of this size.
  Tokenizer(const std::filesystem::path& path, int64_t vocabulary);

  /// Without the two marks. Throws InputError unless the text is UTF-8.
  std::vector<int64_t> encode(std::string_view text) const;

  int64_t start_id() const { return vocabulary_ - 2; }
  int64_t end_id() const { return vocabulary_ - 1; }

 private:
  void encode_word(std::string_view word, std::vector<int64_t>& ids) const;
  int64_t key_of(int64_t first, int64_t second) const { return first * vocabulary_ + second; }

  int64_t vocabulary_;
  std::array<int64_t, 256> byte_ids_{};
  /// The id that a pair becomes. A lower one is merged sooner.
  std::unordered_map<int64_t, int64_t> merged_;
};

}  // namespace tapetum::sam3
