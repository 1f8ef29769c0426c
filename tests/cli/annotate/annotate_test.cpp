#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "media/decode.h"
#include "media/encode.h"
#include "media/regions.h"
#include "models/sam/miniature.h"
#include "models/sam3/miniature.h"
#include "support/sandbox.h"
#include "toolchain/annotate/journal.h"

namespace tapetum::test {
namespace {

namespace fs = std::filesystem;

using testing::HasSubstr;

constexpr std::string_view kDetections = R"({
  "images": [{"id": "first", "file_name": "C:\\data\\a.png", "width": 48, "height": 32, "note": 1},
             {"id": 7, "file_name": "deep/b é.png", "width": "48", "height": 32.0}],
  "categories": [{"id": 9, "name": "cat"}, {"id": 4, "name": "dog"}],
  "annotations": [
    {"id": 50, "image_id": "7", "category_id": 4, "bbox": [4, 5, 20, 21.5], "score": 0.25},
    {"id": "x", "image_id": 7, "category_id": "9", "bbox": [0, 0, 48, 32]},
    {"id": 52, "image_id": 7, "category_id": 9, "iscrowd": 1, "segmentation": [[0, 0, 5, 0, 5, 5]]}]})";

class Annotate : public testing::Test {
 protected:
  Annotate() {
    add_photo("a.png", 1);
    add_photo("deep/b é.png", 2);
  }

  void add_photo(const std::string& name, int seed) const {
    Image image = Image::blank({48, 32});
    for (size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = i * i * seed % 251;
    folder_.write("photos/" + name, encode_image(image, ImageFormat::kPng));
  }

  std::string path(const std::string& name) const { return folder_ / name; }
  std::string text(const std::string& name) const { return read_file(path(name), 1 << 24); }
  Json json(const std::string& name) const { return read_json_file(path(name)); }

  Outcome annotate(const std::string& output, Arguments arguments) const {
    arguments.insert(arguments.begin(),
                     {"annotate", path("photos"), "-o", path(output), "-m", model_, "--json"});
    return run_command(arguments);
  }

  Outcome by_text(const std::string& output, Arguments more = {}) const {
    more.insert(more.end(), {"--text", "car", "--class", "pet=cat", "--threshold", "0"});
    return annotate(output, more);
  }

  static Json report(const Outcome& outcome) {
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    return parse_json(outcome.out, "the report");
  }

  TempFolder folder_;
  std::string model_ = write_miniature_sam3(folder_ / "model");
};

TEST_F(Annotate, GivesTheMasksOfSegment) {
  ASSERT_EQ(report(by_text("out.json"))["images"], 2);
  const Json labels = json("out.json");
  EXPECT_EQ(labels["images"][1]["file_name"], "deep/b é.png");
  EXPECT_EQ(labels["categories"][1], (Json{{"id", 2}, {"name", "pet"}}));
  const Json expected = report(run_command({"segment", path("photos/a.png"), "--text", "cat", "-m",
                                            model_, "--threshold", "0", "--json"}));
  std::vector<Json> wanted;
  std::vector<Json> found;
  for (const Json& instance : expected["results"][0]["instances"]) {
    if (instance["mask_area"] != 0) wanted.push_back({instance["score"], instance["mask_area"]});
  }
  for (const Json& each : labels["annotations"]) {
    if (each["image_id"] == 1 && each["category_id"] == 2)
      found.push_back({each["score"], each["area"]});
  }
  EXPECT_FALSE(wanted.empty());
  EXPECT_EQ(found, wanted);
}

TEST_F(Annotate, TakesMoreClassesThanARequestAndWarnsOfLongPhrases) {
  Arguments classes = {"--limit=1", "--threshold=0", "--class=long=a b c d e f g h"};
  for (int i = 0; i < 79; ++i) classes.push_back(fmt::format("--class=c{}=car", i));
  const Outcome outcome = annotate("out.json", classes);
  report(outcome);
  EXPECT_THAT(outcome.err, HasSubstr("class 'long': the text has 8 tokens"));
  EXPECT_EQ(json("out.json")["annotations"].back()["category_id"], 80);

  classes.emplace_back("--dedupe-iou=0.99");
  report(annotate("one.json", classes));
  EXPECT_EQ(json("one.json")["annotations"].back()["category_id"], 2);
}

TEST_F(Annotate, ResumesFromAJournalThatIsCutAnywhere) {
  report(by_text("out.json"));
  const std::string labels = text("out.json");
  const std::string journal = text("out.json.journal");
  for (size_t length = 5; length < journal.size(); length += journal.size() / 7) {
    fs::remove(path("out.json"));
    folder_.write("out.json.journal", journal.substr(0, length));
    report(by_text("out.json"));
    EXPECT_EQ(text("out.json"), labels) << length;
  }
  std::string damaged = journal;
  damaged[damaged.find("\"score\"") + 10] ^= 1;
  folder_.write("out.json.journal", damaged);
  EXPECT_EQ(report(by_text("out.json", {"--overwrite"}))["resumed"], 1);
  EXPECT_EQ(text("out.json"), labels);
}

TEST_F(Annotate, LabelsOnlyNewAndChangedPhotos) {
  EXPECT_EQ(report(by_text("out.json", {"--limit", "1"}))["images"], 1);
  add_photo("0.png", 3);
  EXPECT_EQ(report(by_text("out.json"))["resumed"], 1);
  add_photo("a.png", 4);
  EXPECT_EQ(report(by_text("out.json"))["resumed"], 2);
  report(by_text("fresh.json"));
  EXPECT_EQ(text("out.json"), text("fresh.json"));
  const Arguments again = {"--journal", path("out.json.journal"), "--format", "yolo"};
  EXPECT_EQ(report(by_text("photos/yolo", again))["resumed"], 3);
  EXPECT_EQ(report(by_text("photos/yolo", again))["images"], 3);
}

TEST_F(Annotate, NoticesOtherSettingsAndVersions) {
  report(by_text("out.json"));
  EXPECT_TRUE(refused(by_text("out.json", {"--tile", "64"}), 1, "tile was '0' and is now '64'"));
  write_miniature_sam3(model_, false);
  EXPECT_TRUE(refused(by_text("out.json"), 1, "weights was"));
  EXPECT_EQ(report(by_text("out.json", {"--overwrite"}))["resumed"], 0);
  std::string journal = text("out.json.journal");
  folder_.write("out.json.journal",
                journal.replace(journal.find("\"version\":1"), 11, "\"version\":2"));
  EXPECT_TRUE(refused(by_text("out.json"), 1, "has version '2', and this release reads 1"));
}

TEST_F(Annotate, ResumesWithAnotherBatchOfPoints) {
  Arguments flags = {"--everything", "--points-per-side=1"};
  report(annotate("out.json", flags));
  flags.emplace_back("--points-per-batch=1");
  EXPECT_EQ(report(annotate("out.json", flags))["resumed"], 2);
}

TEST_F(Annotate, NeverLosesWhatItDidNotWrite) {
  folder_.write("mine.json", "{}");
  EXPECT_TRUE(refused(by_text("mine.json"), 1, "already exists"));
  EXPECT_FALSE(fs::exists(path("mine.json.journal")));
  EXPECT_TRUE(refused(by_text("new.json", {"--journal", path("mine.json"), "--overwrite"}), 2,
                      "not a journal"));
  EXPECT_TRUE(refused(annotate("mine.json", {"--boxes-from", path("mine.json"), "--overwrite"}), 2,
                      "is an input"));
  EXPECT_EQ(text("mine.json"), "{}");

  report(by_text("set", {"--format", "yolo"}));
  folder_.write("set/labels/a.txt", "corrected");
  EXPECT_TRUE(refused(by_text("set", {"--format", "yolo"}), 1, "has changed since"));
  report(by_text("set", {"--format", "yolo", "--overwrite"}));
  fs::remove(path("set/labels/a.txt"));
  EXPECT_TRUE(refused(by_text("set", {"--format", "yolo"}), 1, "has changed since"));
  folder_.write("set/images/only-copy.jpg", "pixels");
  EXPECT_TRUE(refused(by_text("set", {"--format", "yolo", "--overwrite"}), 2, "never replaced"));
  add_photo("a.jpg", 1);
  EXPECT_TRUE(refused(by_text("other", {"--format", "yolo"}), 2, "would both be"));

  const annotate::Journal held(path("busy.json.journal"));
  EXPECT_TRUE(refused(by_text("busy.json"), 1, "another run"));
}

TEST_F(Annotate, AnOutputFolderHidesNoPhotos) {
  EXPECT_TRUE(refused(by_text("photos/deep", {"--format", "png"}), 2, "would be left out"));
  EXPECT_EQ(report(by_text("out.json"))["images"], 2);
}

TEST_F(Annotate, AContactSheetReplacesOnlyItselfAmongThePhotos) {
  EXPECT_TRUE(refused(by_text("out.json", {"--contact-sheet", path("photos/a.png"), "--overwrite"}),
                      2, "is among the photos"));
  Arguments flags = {"--contact-sheet", path("photos/sheet.png"), "--overwrite"};
  report(by_text("out.json", flags));
  flags.emplace_back("--tile=64");
  EXPECT_EQ(report(by_text("out.json", flags))["images"], 2);
}

TEST_F(Annotate, SkipsWhatItCannotReadAndKeepsEmptyPhotos) {
  folder_.write("photos/broken.jpg", "not a photo");
  folder_.write("photos/._a.png", "a resource fork");
  fs::create_directory_symlink("..", path("photos/deep/loop"));
  const Outcome outcome = annotate("out.json", {"--text", "car", "--threshold", "1"});
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("broken.jpg"));
  EXPECT_EQ(parse_json(outcome.out, "it")["skipped"], 1);
  EXPECT_EQ(json("out.json")["images"].size(), 2);
  EXPECT_TRUE(json("out.json")["annotations"].empty());
}

TEST_F(Annotate, KeepsTheIdsAndClassesOfCocoBoxes) {
  folder_.write("in.json", "\xEF\xBB\xBF" + std::string(kDetections));
  report(annotate("out.json", {"--boxes-from", path("in.json")}));
  const Json labels = json("out.json");
  EXPECT_EQ(labels["categories"], json("in.json")["categories"]);
  EXPECT_EQ(dump_json(labels["images"][0]),
            R"({"id":"first","file_name":"a.png","width":48,"height":32,"note":1})");
  Json first = labels["annotations"][0];
  const Json expected = report(run_command(
      {"segment", path("photos/deep/b é.png"), "--box", "4,5,24,26.5", "-m", model_, "--json"}));
  EXPECT_EQ(first["area"], expected["results"][0]["instances"][0]["mask_area"]);
  for (const char* added : {"area", "iscrowd", "mask_score", "segmentation"}) first.erase(added);
  EXPECT_EQ(dump_json(first),
            R"({"id":50,"image_id":7,"category_id":4,"bbox":[4,5,20,21.5],"score":0.25})");
  EXPECT_EQ(labels["annotations"][1]["category_id"], 9);
  EXPECT_EQ(labels["annotations"][2], json("in.json")["annotations"][2]);

  fs::remove(path("photos/a.png"));
  const Outcome outcome = annotate("out.json", {"--boxes-from", path("in.json")});
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("a.png', which is not in"));
}

TEST_F(Annotate, FillsABoxInItsTile) {
  Image wide = Image::blank({250, 100});
  for (size_t i = 0; i < wide.pixels.size(); ++i) wide.pixels[i] = i * i % 251;
  folder_.write("photos/wide.png", encode_image(wide, ImageFormat::kPng));
  folder_.write("tile.png", encode_image(crop(wide, {75, 0, 175, 100}), ImageFormat::kPng));
  folder_.write("in.json", R"({"images": [{"id": 1, "file_name": "wide.png"}],
    "categories": [{"id": 1, "name": "a"}],
    "annotations": [{"image_id": 1, "category_id": 1, "bbox": [110, 30, 30, 40]}]})");
  report(annotate("out.json", {"--boxes-from", path("in.json"), "--tile=100"}));
  const Json expected = report(
      run_command({"segment", path("tile.png"), "--box", "35,30,65,70", "-m", model_, "--json"}));
  const Json area = expected["results"][0]["instances"][0]["mask_area"];
  EXPECT_NE(area, 0);
  EXPECT_EQ(json("out.json")["annotations"][0]["area"], area);
}

TEST_F(Annotate, ReadsCocoBoxesInAnyOrderOrEncoding) {
  folder_.write("in.json", std::string(kDetections));
  report(annotate("first.json", {"--boxes-from", path("in.json")}));
  // Its annotations come before its images, and it is ASCII.
  std::string wide = "\xff\xfe";
  for (const char c : text("first.json")) wide += {c, '\0'};
  folder_.write("wide.json", wide);
  report(annotate("second.json", {"--boxes-from", path("wide.json")}));
  Json second = json("second.json");
  second["annotations"][1].erase("mask_score");
  EXPECT_EQ(second, json("first.json"));
}

TEST_F(Annotate, NamesTheFaultOfACocoFile) {
  const std::vector<std::array<std::string, 3>> faults = {
      {R"("id": "x")", R"("id": "50")", "two annotations with the id '50'"},
      {R"("id": "x")", R"("id": "x", "id": 1)", "the key 'id' twice"},
      {R"("id": "x")", R"("id": x)", "line 7, column 12"},
      {R"("image_id": "7")", R"("image_id": 8)", "annotations[0] has the image_id '8'"},
      {R"("annotations": [)", R"("annotations": [[1, {}], )", "annotations[0] must be an object"},
      {R"("annotations")", R"("boxes")", "no list 'annotations'"}};
  for (const auto& [right, wrong, cause] : faults) {
    std::string file(kDetections);
    folder_.write("in.json", file.replace(file.find(right), right.size(), wrong));
    EXPECT_TRUE(refused(annotate("out.json", {"--boxes-from", path("in.json")}), 2, cause));
  }
  EXPECT_TRUE(refused(annotate("out.json", {"--boxes-from", path("no.json")}), 2, "cannot read"));
}

TEST_F(Annotate, SkipsAPhotoWhoseCocoBoxesAreFractions) {
  std::string file(kDetections);
  folder_.write("in.json", file.replace(file.find("[0, 0, 48, 32]"), 14, "[0.1, 0.2, 0.5, 0.5]"));
  const Outcome outcome = annotate("out.json", {"--boxes-from", path("in.json")});
  EXPECT_EQ(outcome.code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("give it in pixels"));
}

TEST_F(Annotate, RefusesYoloSetsThatItWouldMisread) {
  folder_.write("set/labels/a.txt", "0 0.5 0.5 0.5 0.5 0.1 0.1\n");
  const Arguments flags = {"--boxes-from", path("set/labels")};
  folder_.write("set/classes.txt", "g\xe2teau\n");
  EXPECT_TRUE(refused(annotate("out.json", flags), 2, "is not UTF-8"));
  folder_.write("set/data.yaml", "names: [a]\nkpt_shape: [1, 2]\n");
  EXPECT_TRUE(refused(annotate("out.json", flags), 2, "keypoints"));
}

TEST_F(Annotate, WarnsOfAFolderThatYoloLabelsDoNotReach) {
  folder_.write("labels/a.txt", "0 0.5 0.5 0.5 0.5\n");
  const Outcome outcome = annotate("out.json", {"--boxes-from", path("labels")});
  report(outcome);
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("stay empty: 1"), HasSubstr("deep'")));
}

TEST_F(Annotate, ReadsYoloBoxesHoweverTheyWereSaved) {
  folder_.write("set/data.yaml", "\xEF\xBB\xBFnames:\r\n  0: cat\r\n  1: 'no'\r\n");
  folder_.write("set/labels/a.txt", "1 0.5 0.5 0.5 0.5\n");
  folder_.write("set/labels/deep/b é.txt", "\xEF\xBB\xBF\r\n1.0\t0.5  .5 5e-1 0.5 0.9\r\n\r\n");
  folder_.write("set/labels/gone.txt", "");
  add_photo("deep/b é.png", 1);
  const Outcome outcome = annotate("out.json", {"--boxes-from", path("set/labels")});
  report(outcome);
  EXPECT_THAT(outcome.err, HasSubstr("without a photo are left out: 1"));
  const Json labels = json("out.json");
  EXPECT_EQ(labels["categories"][1], (Json{{"id", 1}, {"name", "no"}}));
  ASSERT_EQ(labels["annotations"].size(), 2);
  EXPECT_EQ(labels["annotations"][0]["category_id"], 1);
  EXPECT_EQ(labels["annotations"][0]["score"], labels["annotations"][1]["score"]);

  for (const auto& [line, cause] :
       std::map<std::string, std::string>{{"0 24 16 10 10", "divide pixels"},
                                          {"2 0.5 0.5 0.1 0.1", "from 0 to 1, not 2"},
                                          {"0 0,5 0,5 0,1 0,1", "'0,5' is not a number"},
                                          {"0 0.5 0.5", "it has 3 numbers"}}) {
    folder_.write("set/labels/a.txt", "\n" + line);
    const Outcome bad = annotate("out.json", {"--boxes-from", path("set/data.yaml")});
    EXPECT_EQ(bad.code, 2);
    EXPECT_THAT(bad.err, testing::AllOf(HasSubstr("a.txt', line 2"), HasSubstr(cause)));
  }
}

TEST_F(Annotate, RefusesYoloClassesThatCouldBeMisread) {
  folder_.write("set/labels/a.txt", "0 0.5 0.5 0.5 0.5\n");
  const auto refusal = [&](const std::string& file, const std::string& text) {
    folder_.write("set/" + file, text);
    const Outcome outcome = annotate("out.json", {"--boxes-from", path("set/labels")});
    EXPECT_EQ(outcome.code, 2);
    return outcome.err;
  };
  EXPECT_THAT(refusal("classes.txt", std::string("c\0a\0t\0", 6)), HasSubstr("save it as UTF-8"));
  EXPECT_THAT(refusal("data.yaml", "names: {0: a, 1: b, 1: c}"), HasSubstr("'1' is given twice"));
  EXPECT_THAT(refusal("data.yaml", "names: [a]\nnames: [b]"), HasSubstr("line 2: the key 'names'"));
}

TEST_F(Annotate, KeepsASetsSplitsApart) {
  add_photo("images/train2017/a.png", 1);
  add_photo("test/images/a.png", 2);
  report(by_text("set", {"--format", "yolo"}));
  EXPECT_THAT(text("set/data.yaml"),
              HasSubstr("test: images/test\ntrain: images/train2017\nval: images/train2017\n"));
  add_photo("val/a.png", 3);
  add_photo("valid/a.png", 4);
  report(by_text("set", {"--format", "yolo"}));
  EXPECT_THAT(text("set/data.yaml"), HasSubstr("val: [images/val, images/valid]\n"));
}

TEST_F(Annotate, RefusesFlagsThatDoNotGoTogether) {
  EXPECT_TRUE(refused(annotate("out.json", {}), 2, "say in one way"));
  EXPECT_TRUE(refused(by_text("out.json", {"--everything"}), 2, "say in one way"));
  EXPECT_TRUE(
      refused(by_text("out.json", {"--points-per-side", "4"}), 2, "goes with --everything"));
  EXPECT_TRUE(refused(by_text("out.json", {"--format", "yolo"}), 2, "writes a folder"));
  EXPECT_TRUE(refused(by_text("out.json", {"--class", "car"}), 2, "NAME=PHRASE"));
  EXPECT_TRUE(refused(by_text("out.json", {"--ray", "auto"}), 2, "tapetum[ray]"));
  EXPECT_TRUE(refused(run_command({"segment", "a.png", "--everything", "--point", "1,1"}), 2,
                      "takes no others"));
  EXPECT_TRUE(refused(run_command({"segment", "a.png", "--everything", "--crop-n-layers", "9"}), 2,
                      "from 0 to 4"));
}

TEST_F(Annotate, EverythingGivesTheRecordsOfSegment) {
  const Arguments lenient = {"--everything",        "--points-per-side=3",
                             "--pred-iou-thresh=0", "--stability-score-thresh=0",
                             "--crop-n-layers=1",   "--box-nms-thresh=1",
                             "--crop-nms-thresh=1"};
  Arguments segment = {"segment", path("photos/a.png"),    "-m", model_,
                       "--json",  "--output-mode=coco_rle"};
  segment.insert(segment.end(), lenient.begin(), lenient.end());
  const Json records = report(run_command(segment))["records"];
  report(annotate("out.json", lenient));
  const Json annotations = json("out.json")["annotations"];
  ASSERT_GT(records.size(), 27);
  for (size_t i = 0; i < records.size(); ++i) {
    EXPECT_EQ(annotations.at(i)["segmentation"], records[i]["segmentation"]);
  }
}

}  // namespace
}  // namespace tapetum::test
