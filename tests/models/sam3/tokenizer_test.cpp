#include "models/sam3/text/tokenizer.h"

#include <zlib.h>

#include "miniature.h"
#include "models/sam3/text/cleaning.h"
#include "support/errors.h"
#include "support/sandbox.h"

// tests/full/test_sam3_tokenizer.py compares with CLIP's own, on its whole vocabulary.
namespace tapetum::test {
namespace {

using testing::ElementsAre;

class ClipTokenizer : public testing::Test {
 protected:
  sam3::Tokenizer open(const std::string& bytes) const {
    return {folder.write("file", bytes), 518};
  }

  TempFolder folder;
  const std::string merges{kMiniatureMerges};
};

TEST_F(ClipTokenizer, SplitsAndMerges) {
  const sam3::Tokenizer tokenizer = open(merges);
  EXPECT_THAT(tokenizer.encode(" CAR\tcat "), ElementsAre(513, 514));
  EXPECT_THAT(tokenizer.encode("aaaaa"), ElementsAre(515, 515, 320));
  EXPECT_THAT(tokenizer.encode("42!("), ElementsAre(275, 273, 0, 263));
  EXPECT_THAT(tokenizer.encode("猫"), ElementsAre(163, 234, 360));
  EXPECT_THAT(tokenizer.encode("car<end_of_text>"), ElementsAre(513, 517));
  EXPECT_THAT([&] { tokenizer.encode("caf\xe9"); }, Fails<InputError>("not UTF-8"));
}

TEST_F(ClipTokenizer, RepairsText) {
  for (const auto& [typed, meant] : {std::pair{"cafÃ©", "café"},
                                     {"cafe\u0301", "café"},
                                     {"dog’s", "dog's"},
                                     {"ﬁsh", "fish"},
                                     {"ＣＡＲ", "car"},
                                     {"R&amp;amp;D &#233;", "r&d é"},
                                     {"\ufeffcar", "car"},
                                     {"ΟΔΟΣ", "οδος"},
                                     {"CAFÉ…", "café…"},
                                     {"a &nothing; b", "a &nothing; b"}}) {
    EXPECT_EQ(sam3::to_utf8(sam3::clean_text(typed)), meant);
  }
}

TEST_F(ClipTokenizer, ReadsEveryFormOfTheVocabulary) {
  const std::string packed = folder / "packed.gz";
  gzFile file = gzopen(packed.c_str(), "wb");
  gzputs(file, ("\"name\"" + merges + "x y\n").c_str());
  gzclose(file);
  for (const std::string& bytes :
       {read_file(packed, 1000),
        std::string("\xef\xbb\xbf"
                    "c a\r\nca r</w>\r\n\r\nca t</w>\r\na a"),
        std::string(
            R"({"model": {"vocab": {}, "merges": ["c a", "ca r</w>", "ca t</w>", "a a"]}})"),
        std::string(
            R"({"model": {"merges": [["c","a"], ["ca","r</w>"], ["ca","t</w>"], ["a","a"]]}})")}) {
    EXPECT_THAT(open(bytes).encode("cat car"), ElementsAre(514, 513));
  }
  EXPECT_THAT([&] { open(read_file(packed, 1000).substr(0, 30)); }, Fails<ModelError>("cut off"));
}

TEST_F(ClipTokenizer, RefusesOtherFiles) {
  EXPECT_THAT([&] { open("c a\n"); }, Fails<ModelError>("has 1 merges, but the model needs 4"));
  EXPECT_THAT([&] { open("{}"); }, Fails<ModelError>("has no model.merges"));
  EXPECT_THAT([&] { open("xx y\n" + merges); }, Fails<ModelError>("is not CLIP's"));
  EXPECT_THAT([&] { open("<html>"); }, Fails<ModelError>("web page"));
}

}  // namespace
}  // namespace tapetum::test
