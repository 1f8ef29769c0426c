#include "models/sam/prompt.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/errors.h"
#include "support/tensors.h"

namespace tapetum {
namespace {

using test::Fails;

auto checking(const Prompt& prompt) {
  return [=] { check_prompts({&prompt, 1}, 40, 30); };
}

std::vector<Prompt> parse(std::string_view text) {
  return prompts_from_json(parse_json(text, "prompts.json"), "prompts.json");
}

TEST(Prompts, MayTouchTheEdgesAndABoxMayReachPastThem) {
  EXPECT_NO_THROW(checking({.points = {{0, 0}, {39.5F, 29.5F}}})());
  EXPECT_NO_THROW(checking({.box = Box{-5, -5, 50, 50}})());
}

TEST(Prompts, MustLieOnTheImage) {
  for (const Click& point : {Click{40, 5}, Click{5, 30}, Click{-0.5F, 5}, Click{5, -1}}) {
    EXPECT_THAT(checking({.points = {point}}), Fails<InputError>("outside the 40x30 image"));
  }
  for (const Box& box :
       {Box{40, 0, 50, 9}, Box{0, 30, 9, 40}, Box{-9, 0, 0, 9}, Box{0, -9, 9, 0}}) {
    EXPECT_THAT(checking({.box = box}), Fails<InputError>("outside the 40x30 image"));
  }
}

TEST(Prompts, AreRefusedWithTheReason) {
  EXPECT_THAT(checking({}), Fails<InputError>("needs a point or a box"));
  EXPECT_THAT(checking({.box = Box{20, 5, 10, 9}}), Fails<InputError>("box 20,5,10,9 is reversed"));
  EXPECT_THAT(checking({.box = Box{5, 5, 9, 5}}), Fails<InputError>("is empty"));
  EXPECT_THAT(checking({.box = Box{0, 0, INFINITY, 5}}), Fails<InputError>("finite"));
  EXPECT_THAT(checking({.points = {{NAN, 1}}}), Fails<InputError>("finite"));
  EXPECT_THAT(checking({.points = {{1, 1}}, .mask_input = Tensor::from<float>({1, 1}, {NAN})}),
              Fails<InputError>("mask_input must be made of finite"));
  EXPECT_THAT(checking({.points = {{1, 1}}, .mask_input = Tensor::zeros(DType::kUInt8, {2, 2})}),
              Fails<InputError>("uint8[2, 2]"));
}

TEST(Prompts, HaveLimits) {
  EXPECT_NO_THROW(checking({.points = std::vector<Click>(kMostPointsPerPrompt)})());
  EXPECT_THAT(checking({.points = std::vector<Click>(kMostPointsPerPrompt + 1)}),
              Fails<InputError>("the limit is 256"));
  const std::vector<Prompt> many(kMostPrompts + 1, {.points = {{1, 1}}});
  EXPECT_THAT([&] { check_prompts(many); }, Fails<InputError>("the limit is 1024"));
}

TEST(PromptsInJson, AreReadAndWrittenAlike) {
  const std::string text =
      R"({"points":[[1.1,2.0],[3.0,4.0]],"labels":[1,0],"box":[0.0,1.0,8.5,9.0]})";
  const Prompt prompt = parse("[" + text + "]").at(0);
  EXPECT_THAT(prompt.points, testing::ElementsAre(Click{1.1F, 2, true}, Click{3, 4, false}));
  EXPECT_EQ(prompt.box, (Box{0, 1, 8.5F, 9}));
  EXPECT_EQ(dump_json(to_json(prompt)), text);
}

TEST(PromptsInJson, PhrasesAreReadAndWrittenAlike) {
  for (const std::string text :
       {R"("red car")", R"({"text":"car","threshold":0.3})",
        R"({"example_boxes":[[0.0,1.0,8.5,9.0],[1.0,1.0,2.0,2.0]],"example_labels":[1,0]})"}) {
    EXPECT_EQ(dump_json(to_json(parse("[" + text + "]").at(0))), text);
  }
}

TEST(PromptsInJson, MayLeaveOutLabelsOrOrderTheirKeysFreely) {
  const auto prompts = parse(R"([{"points": [[1, 2]], "box": null},
                                 {"labels": [0], "mask_input": [[1, 2]], "points": [[1, 2]]}])");
  EXPECT_TRUE(prompts.at(0).points.at(0).foreground);
  EXPECT_FALSE(prompts.at(1).points.at(0).foreground);
  EXPECT_TRUE(test::close(prompts.at(1).mask_input, Tensor::from<float>({1, 2}, {1, 2}), 0));
}

TEST(PromptsInJson, NameTheFileThePromptAndTheField) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"points": [[1, 2]]})", "prompts.json: the prompts must be a list"},
      {"[]", "no prompts"},
      {"[3]", "prompt 1: it must be an object"},
      {R"([" "])", "the text is empty"},
      {R"([{"threshold": 0.5}])", "the text is empty"},
      {R"([{"text": 3}])", "text must be a string"},
      {R"([{"text": "cat", "box": [0, 0, 1, 1]}])", "make them two prompts"},
      {R"([{"text": "cat", "threshold": 50}])", "threshold must be from 0 to 1"},
      {R"([{"example_boxes": [[0, 0, 1, 1]], "example_labels": []}])", "one label for each"},
      {R"([{"box": [0, 0, 1, 1]}, {"point": [1, 2]}])", "prompt 2: unknown key 'point'"},
      {R"([{"box": [0, 0, 1, 1]}, {"box": [3, 3, 1, 1]}])", "prompt 2: box 3,3,1,1 is reversed"},
      {R"([{"points": [1, 2]}])", "each of points must be [x, y], not '1'"},
      {R"([{"points": [[1, "2"]]}])", "each of points"},
      {R"([{"points": [[1, 1e300]]}])", "each of points"},
      {R"([{"points": [[1, 2]], "labels": [1, 0]}])", "labels has 2 entries but points has 1"},
      {R"([{"points": [[1, 2]], "labels": [2]}])", "each of labels"},
      {R"([{"box": [1, 2, 3]}])", "box must be [x0, y0, x1, y1]"},
      {R"([{"points": [[1, 2]], "mask_input": [[1, 2], [3]]}])", "each row of mask_input"},
  };
  for (const auto& one : cases) {
    EXPECT_THAT([&] { parse(one.first); }, Fails<InputError>(one.second)) << one.first;
  }
}

}  // namespace
}  // namespace tapetum
