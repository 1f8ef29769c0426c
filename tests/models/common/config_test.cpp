#include "models/common/config.h"

#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum {
namespace {

using test::Fails;

constexpr ModelConfig::Range kRange = {1, 100};

ModelConfig config_of(std::string_view text) { return ModelConfig::parse(text, "config.json"); }

TEST(ModelConfig, ReadsEachType) {
  const ModelConfig inner = config_of(R"({"a": {"n": 3, "x": 2.5, "on": true, "name": "gelu",
                                                "pair": [7, 7], "list": [1, 2]}})")
                                .section("a");
  EXPECT_EQ(inner.integer("n", 9, kRange), 3);
  EXPECT_EQ(inner.number("x", 9, kRange), 2.5);
  EXPECT_TRUE(inner.flag("on", false));
  EXPECT_EQ(inner.text("name", ""), "gelu");
  EXPECT_EQ(inner.side("pair", 9, kRange), 7);
  EXPECT_EQ(inner.side("n", 9, kRange), 3);
  EXPECT_THAT(inner.integers("list", {}, kRange), testing::ElementsAre(1, 2));
}

TEST(ModelConfig, AbsentAndNullKeysTakeTheirDefaults) {
  const ModelConfig config = config_of(R"({"n": null, "inner": null})");
  EXPECT_EQ(config.integer("n", 9, kRange), 9);
  EXPECT_EQ(config.section("inner").section("deeper").text("name", "relu"), "relu");
}

TEST(ModelConfig, NamesTheKeyAtFault) {
  const ModelConfig inner =
      config_of(
          R"({"a": {"big": 18446744073709551615, "half": 1.5, "word": "3", "oblong": [2, 3]}})")
          .section("a");
  EXPECT_THAT([&] { inner.integer("big", 1, kRange); },
              Fails<ModelError>("config.json: a.big must hold whole numbers from 1 to 100"));
  EXPECT_THAT([&] { inner.integer("half", 1, kRange); }, Fails<ModelError>("but is '1.5'"));
  EXPECT_THAT([&] { inner.number("word", 1, kRange); }, Fails<ModelError>("a.word"));
  EXPECT_THAT([&] { inner.side("oblong", 1, kRange); }, Fails<ModelError>("square"));
  EXPECT_THAT([&] { inner.flag("word", true); }, Fails<ModelError>("true or false"));
  EXPECT_THAT([&] { inner.section("word"); }, Fails<ModelError>("an object"));
  EXPECT_THAT([&] { inner.integers("half", {}, kRange); }, Fails<ModelError>("a list"));
}

TEST(ModelConfig, ReadsAFileWithAByteOrderMark) {
  const test::TempFolder folder;
  const auto path = folder.write("config.json", "\xEF\xBB\xBF{\"n\": 4}\r\n");
  EXPECT_EQ(ModelConfig::read(path).integer("n", 1, kRange), 4);
}

TEST(ModelConfig, ADamagedFileIsTheModelsFault) {
  const test::TempFolder folder;
  for (const char* text : {"{\"n\": ", "[]"}) {
    const auto path = folder.write("config.json", text);
    EXPECT_THAT([&] { ModelConfig::read(path); }, Fails<ModelError>("config.json"));
  }
}

}  // namespace
}  // namespace tapetum
