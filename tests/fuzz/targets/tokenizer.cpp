#include "models/sam3/text/tokenizer.h"

#include <zlib.h>

#include "fuzz/target.h"

namespace tapetum::fuzz::tokenizer {
namespace {

constexpr std::string_view kMerges = "#version: 0.2\nc a\nca r</w>\nca t</w>\na a\n";
constexpr int64_t kVocabulary = 518;

void encode(const sam3::Tokenizer& tokenizer, std::string_view text) {
  for (const int64_t id : tokenizer.encode(text))
    expect(id >= 0 && id < kVocabulary, "an id is in the vocabulary");
}

/// After a leading '>' comes a phrase. Anything else is a vocabulary's file.
bool read(std::string_view bytes) {
  static const sam3::Tokenizer usual(file_with(kMerges), kVocabulary);
  if (bytes.starts_with('>')) return accepts<InputError>([&] { encode(usual, bytes.substr(1)); });
  return accepts<ModelError>([&] { encode({file_with(bytes), kVocabulary}, "a cat's caaar"); });
}

Strings seeds() {
  return {
      std::string(kMerges),
      written_by([](const std::string& path) {
        gzFile file = gzopen(path.c_str(), "wb");
        gzwrite(file, kMerges.data(), kMerges.size());
        gzclose(file);
      }),
      R"({"model": {"vocab": {"a": 1}, "merges": ["c a", ["ca", "r</w>"], "ca t</w>", "a a"]}})",
      ">The CAT's 42 cars!<end_of_text>",
      ">cafÃ© cafe\u0301 ’ﬁＣ 猫 ΟΔΟΣ. İ",
      ">R&amp;amp;D &#233; &#x1F600; &eacute;"};
}

const Registration registration(
    {"tokenizer", read, seeds,
     words_in("<start_of_text> &#x &#55296; &nbsp; 'll Σ ﬅ ǅ ﾞ ᄀ ᅡ ᆨ ᆧ \u0344 \u200d \ufeff "
              "\U0010ffff â€™ \xff\xfe \xfe\xff </w> \"vocab\": null [] {}")});

}  // namespace
}  // namespace tapetum::fuzz::tokenizer
