#include "base/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

using namespace std::string_literals;

auto parsing(const std::string& text) {
  return [text] { parse_json(text, "the request"); };
}

TEST(Json, KeepsOrderAndEveryKindOfValue) {
  const std::string text = R"({"z":[1,-2,0.5,18446744073709551615],"a":{"z":null},"m":[true,"é"]})";
  EXPECT_EQ(dump_json(parse_json(text, "text")), text);
  EXPECT_EQ(dump_json(parse_json("[1]", "text"), 2), "[\n  1\n]");
}

TEST(Json, SaysWhereTheSyntaxIsBad) {
  EXPECT_THAT(parsing("{\n\"a\": 1,\n}"),
              Fails<InputError>("the request is not valid JSON: parse error at line 3"));
  EXPECT_THAT(parsing("[1] [2]"), Fails<InputError>("not valid JSON"));
  EXPECT_THAT(parsing("[1e999]"), Fails<InputError>("overflow"));
  EXPECT_THAT(parsing(" \n"), Fails<InputError>("is empty"));
  EXPECT_THAT(parsing("[1]\0[2]"s), Fails<InputError>("NUL"));
}

TEST(Json, RefusesARepeatedKey) {
  EXPECT_THAT(parsing(R"({"a": 1, "b": {}, "a": 2})"), Fails<InputError>("the key 'a' twice"));
}

TEST(Json, LimitsNesting) {
  EXPECT_NO_THROW(parsing(std::string(100, '[') + std::string(100, ']'))());
  EXPECT_THAT(parsing(std::string(100000, '[')), Fails<InputError>("over 100 levels"));
}

TEST(Json, ReadsFilesAsEditorsSaveThem) {
  const TempFolder folder;
  for (const std::string& bytes : {"[7]\r\n"s, "\xef\xbb\xbf[7]"s,
                                   "\xff\xfe[\0"
                                   "7\0]\0"s}) {
    EXPECT_EQ(dump_json(read_json_file(folder.write("a.json", bytes))), "[7]");
  }
  EXPECT_THAT([&] { read_json_file(folder / "a.json", 2); }, Fails<InputError>("limit of 2 B"));
  EXPECT_THAT([&] { read_json_file(folder.write("b.json", "{")); }, Fails<InputError>("b.json'"));
}

TEST(Json, AlwaysWritesValidJson) {
  EXPECT_EQ(dump_json(Json::array({"a\xff", std::nan("")})), "[\"a\xef\xbf\xbd\",null]");
}

}  // namespace
}  // namespace tapetum::test
