#include <map>

#include "media/rle.h"
#include "support/errors.h"
#include "toolchain/datasets/samples.h"
#include "toolchain/datasets/truth_prompts.h"
#include "toolchain/labelled_pictures.h"

namespace tapetum::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

// The expected numbers are CPython's and NumPy's.
TEST(PythonRandom, DrawsAsPythonDoes) {
  const auto draw = [](uint32_t seed) {
    PythonRandom random(seed);
    std::vector<uint32_t> drawn;
    for (const uint32_t count : {1, 2, 7, 1000, 65536, 250'000'000})
      drawn.push_back(random.below(count));
    return drawn;
  };
  EXPECT_THAT(draw(42), ElementsAre(0, 0, 5, 281, 32098, 59917677));
  EXPECT_THAT(draw(0), ElementsAre(0, 1, 0, 265, 63691, 108698679));
  EXPECT_THAT(draw(2147483647), ElementsAre(0, 0, 1, 297, 43550, 2007086));
}

TEST(PythonRandom, ShufflesAsNumPyDoes) {
  EXPECT_THAT(numpy_permutation(42, 10), ElementsAre(5, 6, 0, 7, 3, 2, 4, 9, 1, 8));
  EXPECT_THAT(numpy_permutation(2147483647, 10), ElementsAre(1, 8, 3, 2, 0, 7, 5, 6, 4, 9));
  EXPECT_THAT(numpy_permutation(0, 0), ElementsAre());
}

TEST(TruthPrompts, BoxesEndOnTheLastPixelButKeepAnArea) {
  EXPECT_EQ(box_prompt(rectangle(4, 5, 20, 16)), (Box{4, 5, 19, 15}));
  EXPECT_EQ(box_prompt(rectangle(39, 5, 40, 16)), (Box{39, 5, 40, 15}));
}

TEST(TruthPrompts, ClicksTheCentroidUnlessItIsBackground) {
  PythonRandom random(42);
  EXPECT_EQ(point_prompt(rectangle(4, 5, 20, 16), random), (Click{11, 10}));
  // Random(42).randrange(8) is 1, and the first click drew nothing.
  EXPECT_EQ(point_prompt({3, 3, {1, 1, 1, 1, 0, 1, 1, 1, 1}}, random), (Click{1, 0}));
}

class Samples : public testing::Test {
 protected:
  struct Seen {
    Prompt prompt;
    Mask truth;
  };

  void walk(const std::string& path, bool boxes_allowed = true) {
    options.location.path = path;
    SampleSet samples(options, {.on_warning = [&](const std::string& text) { warnings += text; }});
    samples.choose(boxes_allowed);
    seen.clear();
    samples.for_each([&](const Image&) {
      ++images_read;
      return [&](const Sample& sample, const Mask& truth) {
        seen[sample.object->name] = {sample.prompt, truth};
      };
    });
    counts = samples.counts();
    failures = samples.failures();
  }

  void walk_coco() { walk(write_coco(folder, coco)); }

  void add_pair(const std::string& name, const Mask& mask, const std::string& root = "set") {
    write_picture(folder, root + "/images/" + name + ".PNG");
    write_mask(folder, root + "/masks/" + name + ".png", mask);
  }

  TempFolder folder;
  Json coco = coco_document(folder);
  SampleOptions options;
  std::map<std::string, Seen> seen;
  int images_read = 0;
  Json counts;
  Json failures;
  std::string warnings;
};

TEST_F(Samples, ACocoFileIsUsedWholeWithoutItsCrowds) {
  walk_coco();
  EXPECT_EQ(counts, Json::parse(R"({"num_samples": 3, "num_skipped": 0, "num_failed": 0,
                                    "num_filtered": 0, "num_crowds": 1, "num_images": 2})"));
  EXPECT_EQ(images_read, 2);
  EXPECT_EQ(seen["annotation 11"].truth, rectangle(4, 4, 20, 16));
  EXPECT_EQ(seen["annotation 12"].truth, rectangle(2, 0, 12, 30));
  EXPECT_EQ(area(seen["annotation 13"].truth), 4);
}

TEST_F(Samples, BoxesAreTheAnnotatorsWhereThereAreAny) {
  walk_coco();
  EXPECT_EQ(seen["annotation 11"].prompt.box, (Box{3.5, 4, 20.5, 16}));
  EXPECT_EQ(seen["annotation 13"].prompt.box, (Box{30, 20, 31, 22}));
  options.boxes_from_masks = true;
  walk_coco();
  EXPECT_EQ(seen["annotation 11"].prompt.box, (Box{4, 4, 19, 15}));
}

TEST_F(Samples, AModelWithoutBoxesGetsClicksUnlessBoxesWereAskedFor) {
  const std::string file = write_coco(folder, coco);
  walk(file, false);
  EXPECT_THAT(seen["annotation 11"].prompt.points, ElementsAre(Click{11, 9}));
  options.prompt_mode = PromptMode::kBox;
  EXPECT_THAT([&] { walk(file, false); }, Fails<InputError>("takes no boxes"));
}

TEST_F(Samples, ReadsCocoAsOtherToolsWriteIt) {
  coco["images"][1] = {{"id", "2"}, {"file_name", R"(C:\photos\beside.png)"}};
  write_picture(folder, "beside.png");
  Json& annotation = coco["annotations"][1];
  annotation["image_id"] = 2.0;
  annotation["iscrowd"] = false;
  annotation["segmentation"]["counts"] = compress_rle(encode_rle(rectangle(1, 2, 3, 4)));
  folder.write("instances.json", "\xef\xbb\xbf" + coco.dump());
  walk(folder.path());
  EXPECT_EQ(seen["annotation 12"].truth, rectangle(1, 2, 3, 4));
}

TEST_F(Samples, ABadLabelFailsItsOwnSampleAlone) {
  for (const auto& [patch, words] : std::map<std::string, std::string>{
           {R"({"segmentation": [[1, 2, "3"]]})", "list of numbers"},
           {R"({"segmentation": 7})", "polygons, or an RLE"},
           {R"({"segmentation": {"counts": [5, 5]}})", "sum to 10"},
           {R"({"segmentation": {"counts": [-5, 1205]}})", "run of -5"},
           {R"({"segmentation": {"size": [40, 30]}})", "image of 30x40"},
           {R"({"bbox": [1, 2, 3]})", "bbox must be"}}) {
    Json damaged = coco;
    damaged["annotations"][1].merge_patch(Json::parse(patch));
    walk(write_coco(folder, damaged));
    EXPECT_EQ(counts["num_samples"], 2) << patch;
    ASSERT_EQ(failures.size(), 1) << patch;
    EXPECT_THAT(failures[0]["error"].get<std::string>(), HasSubstr(words));
  }
  EXPECT_THAT(warnings, HasSubstr("annotation 12 failed"));
}

TEST_F(Samples, ABadImageFailsAllItsSamples) {
  std::filesystem::resize_file(folder / "images/a.png", 100);
  walk_coco();
  EXPECT_EQ(counts["num_failed"], 2);
  EXPECT_THAT(seen, ElementsAre(Key("annotation 12")));
  std::filesystem::remove(folder / "images/b.png");
  EXPECT_THAT([&] { walk_coco(); }, Fails<InputError>("no sample of"));
}

TEST_F(Samples, RefusesWhatIsNoDataSet) {
  const auto walking = [&](const std::string& text) {
    return [this, text] { walk(folder.write("bad.json", text)); };
  };
  EXPECT_THAT(walking("[1]"), Fails<InputError>("not a COCO file"));
  EXPECT_THAT(walking(R"({"images": [], "annotations": []})"),
              Fails<InputError>("no single objects"));
  EXPECT_THAT(walking(R"({"images": [3]})"), Fails<InputError>("images[0] needs"));
  EXPECT_THAT(walking(R"({"images": [], "annotations": [{"image_id": 5}]})"),
              Fails<InputError>("which no image has"));
  EXPECT_THAT([&] { walk("org/name"); }, Fails<InputError>("the Python package"));
  EXPECT_THAT([&] { walk(folder / "images"); }, Fails<InputError>("has no folder 'images'"));
  options.samples = 0;
  EXPECT_THAT([&] { walk_coco(); }, Fails<InputError>("samples must be"));
}

TEST_F(Samples, AFolderFollowsWinmlsFilter) {
  add_pair("empty", rectangle(0, 0, 0, 0));
  add_pair("full", rectangle(0, 0, 40, 29));
  add_pair("half-size", rectangle(2, 2, 10, 8, {20, 15}));
  add_pair("speck", rectangle(0, 0, 5, 1));
  add_pair("turned", rectangle(0, 0, 9, 9, {30, 40}));
  write_picture(folder, "set/images/unlabelled.png");
  folder.write("set/images/._half-size.png", "left by macOS");
  walk(folder / "set");
  EXPECT_EQ(counts, Json::parse(R"({"num_samples": 1, "num_skipped": 1, "num_failed": 2,
                                    "num_filtered": 2, "num_crowds": 0, "num_images": 1})"));
  EXPECT_EQ(seen["half-size"].truth, rectangle(4, 4, 20, 16));
  options.least_coverage = 0.9;
  options.samples = 1;
  options.shuffle = false;
  EXPECT_THAT([&] { walk(folder / "set"); }, Fails<InputError>("no sample"));
}

TEST_F(Samples, TakesTheFirstOrAShuffledFewOfTheChosenSplit) {
  for (int i = 0; i < 10; ++i) add_pair(std::to_string(i), rectangle(0, 0, 9, 9), "set/train");
  add_pair("held-out", rectangle(0, 0, 9, 9), "set/val");
  walk(folder / "set");
  EXPECT_THAT(seen, ElementsAre(Key("held-out")));
  options.location.split = "train";
  options.samples = 3;
  walk(folder / "set");
  EXPECT_THAT(seen, ElementsAre(Key("0"), Key("5"), Key("6")));
  options.shuffle = false;
  walk(folder / "set");
  EXPECT_THAT(seen, ElementsAre(Key("0"), Key("1"), Key("2")));
  EXPECT_EQ(warnings, "");
}

}  // namespace
}  // namespace tapetum::test
