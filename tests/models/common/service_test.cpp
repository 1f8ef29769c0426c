#include <nlohmann/json.hpp>

#include "models/common/request_fields.h"
#include "models/common/service_cache.h"
#include "support/errors.h"

namespace tapetum {
namespace {

using test::Fails;

TEST(ServiceCache, KeepsTheMostRecentlyUsedWithinItsBytes) {
  ServiceCache cache(25'000);
  const auto keep = [&](const char* name, uint64_t bytes) {
    cache.keep({nullptr, name}, std::make_shared<uint64_t>(bytes), bytes);
  };
  keep("a", 9'000);
  keep("a", 10'000);
  keep("b", 10'000);
  const auto held = cache.find<uint64_t>({nullptr, "b"});
  EXPECT_EQ(*cache.find<uint64_t>({nullptr, "a"}), 10'000);
  keep("c", 10'000);
  keep("too large", 25'000);
  EXPECT_EQ(cache.find<uint64_t>({nullptr, "b"}), nullptr);
  EXPECT_EQ(cache.peek<uint64_t>({&cache, "a"}), nullptr);
  EXPECT_NE(cache.peek<uint64_t>({nullptr, "a"}), nullptr);
  EXPECT_EQ(*held, 10'000);
  const ServiceCache::Usage usage = cache.usage();
  EXPECT_THAT(usage.bytes, testing::AllOf(testing::Ge(20'000), testing::Le(25'000)));
  EXPECT_EQ(usage.entries, 2);
  EXPECT_EQ(usage.hits, 2);
  EXPECT_EQ(usage.misses, 1);
}

Json settled(std::string_view text) {
  Json request = Json::parse(text);
  settle_fields(request, Json::parse(R"({"required": ["list"], "properties": {
    "list": {"type": "array"}, "form": {"type": ["string", "null"], "enum": ["a", "b", null]},
    "most": {"type": "integer", "minimum": 1, "maximum": 9, "default": 5}}})"));
  return request;
}

TEST(RequestFields, GetTheirDefaultsWhenAbsentOrNull) {
  EXPECT_EQ(settled(R"({"list": [], "form": null})"), Json::parse(R"({"list": [], "most": 5})"));
  EXPECT_EQ(settled(R"({"list": [], "most": 9.0})")["most"].get<int>(), 9);
}

TEST(RequestFields, AreNamedWhenWrong) {
  for (const auto& bad : std::vector<std::pair<const char*, const char*>>{
           {"[]", "must be a JSON object, not a list"},
           {"{}", "list is missing"},
           {R"({"lists": null})", "unknown field 'lists'; the fields are list, form, most"},
           {R"({"form": "c"})", "form must be one of 'a', 'b', not 'c'"},
           {R"({"most": 0})", "most must be a whole number from 1 up to 9, not 0"},
           {R"({"most": 1.5})", "most must be"},
           {R"({"most": true})", "most must be"},
           {R"({"most": 1e300})", "most must be"}}) {
    EXPECT_THAT([&] { settled(bad.first); }, Fails<InputError>(bad.second));
  }
}

TEST(RequestFields, HoldFilesInAnyOfThreeForms) {
  EXPECT_EQ(file_bytes("aGk=", "image"), "hi");
  EXPECT_EQ(file_bytes("data:image/png;base64,aGk=", "image"), "hi");
  EXPECT_EQ(file_bytes(Json::binary({'h', 'i'}), "image"), "hi");
  EXPECT_THAT([] { file_bytes("cat.jpg", "image"); }, Fails<InputError>("image: character 4"));
}

}  // namespace
}  // namespace tapetum
