#include "base/text.h"

#include <cerrno>
#include <vector>

#include "support/errors.h"

namespace tapetum::test {
namespace {

using namespace std::string_literals;

TEST(Printable, KeepsOrdinaryText) { EXPECT_EQ(printable("café 猫 🐈"), "café 猫 🐈"); }

TEST(Printable, EscapesControls) {
  EXPECT_EQ(printable("a\n\x1b[0m\x7f\0"s), R"(a\x0a\x1b[0m\x7f\x00)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
  const std::string right_to_left_override = {'\xe2', '\x80', '\xae'};
  EXPECT_EQ(printable(right_to_left_override), R"(\xe2\x80\xae)");
}

TEST(Printable, EscapesWhatIsNotUtf8) {
  EXPECT_EQ(printable("caf\xe9"), R"(caf\xe9)");
  EXPECT_EQ(printable("\xc0\xaf"), R"(\xc0\xaf)");                  // Overlong.
  EXPECT_EQ(printable("\xed\xa0\x80"), R"(\xed\xa0\x80)");          // A surrogate.
  EXPECT_EQ(printable("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)");  // Past U+10FFFF.
}

TEST(Quote, ShortensLongText) {
  EXPECT_EQ(quote("a\tb"), R"('a\x09b')");
  EXPECT_EQ(quote(std::string(5000, 'x')), "'" + std::string(300, 'x') + "...'");
}

TEST(Text, TrimsLowersAndJoins) {
  EXPECT_EQ(trim(" \t a b\r\n"), "a b");
  EXPECT_EQ(trim(" \n"), "");
  EXPECT_EQ(to_lower("Photo.JPG É"), "photo.jpg É");
  EXPECT_EQ(join(std::vector<std::string>{"a", "", "b"}, "/"), "a//b");
  EXPECT_EQ(join({}), "");
}

TEST(Text, FormatsBytes) {
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(1536), "1.5 KiB");
  EXPECT_EQ(format_bytes(uint64_t{3} << 30), "3.0 GiB");
  EXPECT_EQ(format_bytes(uint64_t{1} << 51), "2048.0 TiB");
}

TEST(DecodeText, GivesTheSameTextForEveryEncoding) {
  for (const std::string& bytes : {"é🐈"s, "\xef\xbb\xbfé🐈"s, "\xff\xfe\xe9\0\x3d\xd8\x08\xdc"s,
                                   "\xfe\xff\0\xe9\xd8\x3d\xdc\x08"s}) {
    EXPECT_EQ(decode_text(bytes, "notes"), "é🐈");
  }
}

TEST(DecodeText, RefusesDamagedUtf16) {
  for (const std::string& bytes : {"\xff\xfex"s, "\xff\xfe\x3d\xd8x\0"s}) {
    EXPECT_THAT([&] { decode_text(bytes, "notes"); }, Fails<InputError>("notes is damaged UTF-16"));
  }
}

TEST(Errors, CarryTheirKindAndTheSystemsReason) {
  EXPECT_THAT([] { fail<ModelError>("{}: {}", 7, system_reason(ENOENT)); },
              Fails<ModelError>("7: No such file or directory"));
}

TEST(Text, EveryLineEndBecomesALineFeed) {
  EXPECT_EQ(with_line_feeds("a\r\nb\rc\n\r"), "a\nb\nc\n\n");
}

TEST(Text, WhatPastingLeftIsNamed) {
  EXPECT_EQ(blame_pasting("a:\n  b: 1\n"), "");
  EXPECT_EQ(blame_pasting("a:\n \tb: 1\n"), "; line 2 is indented with a tab");
}

}  // namespace
}  // namespace tapetum::test
