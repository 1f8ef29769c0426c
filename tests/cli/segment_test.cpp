#include <sys/resource.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "media/decode.h"
#include "media/encode.h"
#include "media/render.h"
#include "media/rle.h"
#include "models/sam/miniature.h"
#include "models/sam3/miniature.h"
#include "runtime/session.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

namespace fs = std::filesystem;

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Size kPhotoSize = {48, 32};

Image photo_pixels(Size size = kPhotoSize) {
  Image image = Image::blank(size);
  for (size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = i * i % 251;
  return image;
}

std::string contents(const fs::path& path) { return read_file(path, 1 << 20); }

/// Makes writes fail after a few bytes, as they do on a full disk.
class ScopedFullDisk {
 public:
  ScopedFullDisk() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &previous_);
    const rlimit small = {16, previous_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
  }
  ~ScopedFullDisk() {
    setrlimit(RLIMIT_FSIZE, &previous_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit previous_{};
};

class Segment : public testing::Test {
 protected:
  std::string add_photo(const std::string& name, Size size = kPhotoSize) {
    return inputs.write(name, encode_image(photo_pixels(size), ImageFormat::kPng));
  }

  Outcome segment(Arguments arguments, const Cancellation* cancellation = nullptr) {
    arguments.insert(arguments.begin(), {"segment", "-m", model});
    return run_command(arguments, cancellation);
  }

  /// Clicks on the photo, with further arguments.
  Outcome click(Arguments arguments) {
    arguments.insert(arguments.begin(), {"--point", "10,20", photo});
    return segment(arguments);
  }

  Json results(Arguments arguments) {
    arguments.insert(arguments.end(), {photo, "--json"});
    const Outcome outcome = segment(arguments);
    EXPECT_EQ(outcome.code, 0);
    EXPECT_EQ(outcome.err, "");
    return Json::parse(outcome.out).at("results");
  }

  TempFolder inputs;
  TempFolder outputs;
  std::string model = write_miniature_sam(inputs / "model");
  std::string photo = add_photo("photo.png");
};

/// The model is missing, so every other complaint shows that it was made before loading.
class SegmentRefuses : public Segment {
 protected:
  void SetUp() override { fs::remove_all(model); }
  void TearDown() override { EXPECT_THAT(outputs.names(), IsEmpty()); }
};

TEST_F(Segment, PrintsOneLineOfJsonThatNamesItsSourceAndModel) {
  const Outcome outcome = click({"--json"});
  EXPECT_EQ(outcome.out.find('\n'), outcome.out.size() - 1);
  const Json record = Json::parse(outcome.out);
  EXPECT_EQ(record.at("source"), photo);
  EXPECT_EQ(record.at("model"), model);
  EXPECT_EQ(record.at("precision"), name_of(fastest_precision(Precision::kBf16)));
  EXPECT_EQ(record.at("width"), 48);
  EXPECT_EQ(record.at("mask_format"), "rle");
}

TEST_F(Segment, PrintsASummaryUnlessQuietAndSaving) {
  EXPECT_THAT(click({}).out, HasSubstr("photo.png (48x32)"));
  EXPECT_THAT(click({"-q"}).out, HasSubstr("score"));
  EXPECT_EQ(click({"-q", "-o", outputs / "a.json"}).out, "");
}

TEST_F(Segment, PointsAndABoxAreOneObjectAndBoxesAreSeveral) {
  const Json one = results({"--point", "10,20", "--box", "1,2,30,25", "--point", "3,4,0"});
  ASSERT_EQ(one.size(), 1);
  EXPECT_EQ(one[0]["prompt"]["labels"], Json::parse("[1, 0]"));
  const Json two = results({"--box", "1,2,30,25", "--box", "-5,-5,9,9"});
  ASSERT_EQ(two.size(), 2);
  EXPECT_EQ(two[1]["prompt"]["box"], Json::parse("[-5, -5, 9, 9]"));
}

TEST_F(Segment, ReadsNumbersAsPeopleTypeThem) {
  const Json expected = results({"--point", "10.5,20"});
  EXPECT_EQ(expected[0]["prompt"]["points"], Json::parse("[[10.5, 20]]"));
  EXPECT_EQ(results({"--point", " 10.5, 20 , 1"}), expected);
  EXPECT_EQ(results({"--point", "10.5,", "20,", "1"}), expected);
  EXPECT_EQ(results({"--point=+1.05e1,020"}), expected);
}

TEST_F(Segment, APromptsFileGivesWhatTheFlagsDo) {
  const std::string file = inputs.write(
      "p.json", "\xef\xbb\xbf[{\"points\": [[10, 20]],\r\n \"box\": [1, 2, 30, 25]}]\r\n");
  EXPECT_EQ(results({"--prompts", file}), results({"--point", "10,20", "--box", "1,2,30,25"}));
}

TEST_F(Segment, PassesOnCandidatesAndTheMaskFormat) {
  const Json instances =
      results({"--point", "1,1", "--candidates", "--mask-format", "png"})[0]["instances"];
  ASSERT_EQ(instances.size(), 3);
  EXPECT_TRUE(instances[2].contains("mask_png"));
}

TEST_F(Segment, RefinesASavedResult) {
  const std::string saved = outputs / "first.json";
  ASSERT_EQ(click({"--return-logits", "-o", saved}).code, 0);
  const Json first = read_json_file(saved)["results"][0];
  Json prompt = first["prompt"];
  prompt["mask_input"] = first["instances"][0]["logits"];
  const std::string file = inputs.write("p.json", Json::array({prompt}).dump());

  const Json refined = results({"--point", "10,20", "--mask-input", saved, "--return-logits"});
  EXPECT_EQ(refined, results({"--prompts", file, "--return-logits"}));
  EXPECT_NE(refined[0]["instances"][0]["logits"], first["instances"][0]["logits"]);

  EXPECT_TRUE(refused(segment({add_photo("b.png", {9, 9}), "--point=1,1", "--mask-input", saved}),
                      2, "an image of 48x32"));
  EXPECT_TRUE(refused(segment({photo, "--box=1,1,5,5", "--box=2,2,6,6", "--mask-input", saved}), 2,
                      "the prompts describe 2"));
  ASSERT_EQ(click({"-o", saved, "--overwrite"}).code, 0);
  EXPECT_TRUE(refused(click({"--mask-input", saved}), 2, "--return-logits"));
}

TEST_F(Segment, FindsPhrasesBesideAClick) {
  EXPECT_THAT(click({"--text", "car"}).err, HasSubstr("text prompts need SAM3"));
  model = write_miniature_sam3(inputs / "sam3");
  const Json found = results({"--text", "car", "--example-box", "1,2,30,20,0", "--point", "10,20",
                              "--threshold", "0", "--max-instances", "2"});
  EXPECT_EQ(found[0]["num_instances"], 1);
  EXPECT_EQ(found[1]["prompt"]["example_labels"], Json::array({0}));
  EXPECT_EQ(found[1]["num_instances"], 2);

  const Outcome none = segment({photo, "--text", "a very long phrase", "--threshold", "1"});
  EXPECT_EQ(none.code, 0);
  EXPECT_THAT(none.out, HasSubstr("'a very long phrase': nothing found (presence"));
  EXPECT_THAT(none.err, HasSubstr("reads only the first 6"));
  for (const Arguments& bad : {Arguments{photo, "--text", " "},
                               {photo, "--text", "car", "--threshold", "50"},
                               {photo, "--text", "car", "--input-size", "512"},
                               {photo, "--text", "a", "--text", "b", "--example-box", "1,1,5,5"}}) {
    EXPECT_EQ(segment(bad).code, 2);
  }
}

TEST_F(Segment, DrawsTheMaskThatItReports) {
  const auto counts = results({"--point", "10,20"})[0]["instances"][0]["mask_rle"]["counts"]
                          .get<std::vector<uint32_t>>();
  const Mask mask = decode_rle(counts, kPhotoSize);
  const std::vector<std::pair<std::string, Image>> pictures = {
      {"mask", render_mask(mask)},
      {"cutout", render_cutout(photo_pixels(), mask)},
      {"overlay",
       render_overlay(photo_pixels(), std::vector{CompactMask::of(mask)}, {.points = {{10, 20}}})}};
  for (const auto& [kind, expected] : pictures) {
    ASSERT_EQ(click({"--draw", kind, "-o", outputs / (kind + ".png")}).code, 0);
    EXPECT_EQ(contents(outputs / (kind + ".png")), encode_image(expected, ImageFormat::kPng));
  }
  ASSERT_EQ(
      click({"-o", outputs / "a.PNG", "-o", outputs / "a.jpg", "-o", outputs / "a.webp"}).code, 0);
  EXPECT_EQ(contents(outputs / "a.PNG"), contents(outputs / "overlay.png"));
  EXPECT_EQ(probe_image_file(outputs / "a.jpg").format, ImageFormat::kJpeg);
  EXPECT_EQ(probe_image_file(outputs / "a.webp").format, ImageFormat::kWebp);
}

TEST_F(Segment, SavesSeveralImagesInAFolderOrByAPattern) {
  const std::string other = add_photo("b.{stem}.png", {30, 40});
  ASSERT_EQ(click({other, "-o", outputs / "json", "-o", outputs / "{stem}/m.png"}).code, 0);
  EXPECT_EQ(read_json_file(outputs / "json/photo.json")["source"], photo);
  EXPECT_EQ(read_json_file(outputs / "json/b.{stem}.json")["height"], 40);
  EXPECT_EQ(read_image(outputs / "b.{stem}/m.png").height, 40);
  ASSERT_EQ(click({other, "--draw", "mask", "-o", outputs / "v1.0/"}).code, 0);
  EXPECT_EQ(read_image(outputs / "v1.0/photo.png").height, 32);
}

TEST_F(Segment, ReportsABadImageAndGoesOn) {
  const Outcome outcome = click({inputs.write("bad.png", "text"), add_photo("last.png"), "--json",
                                 "-o", outputs / "all.jsonl"});
  EXPECT_TRUE(refused({outcome.code, "", outcome.err}, 2, "bad.png"));
  EXPECT_EQ(std::count(outcome.out.begin(), outcome.out.end(), '\n'), 2);
  EXPECT_THAT(outcome.out, HasSubstr("last.png"));
  EXPECT_EQ(contents(outputs / "all.jsonl"), outcome.out);
}

TEST_F(Segment, OverwritesOnlyWhenTold) {
  const std::string file = outputs.write("a.json", "old");
  EXPECT_TRUE(refused(click({"-o", file}), 1, "--overwrite"));
  EXPECT_EQ(contents(file), "old");
  EXPECT_EQ(click({"-o", file, "--overwrite"}).code, 0);
  EXPECT_EQ(read_json_file(file)["width"], 48);
}

TEST_F(Segment, OnAFullDiskKeepsTheOldFileAndLeavesNoOther) {
  const std::string old = outputs.write("old.png", "old");
  for (const std::string name : {"old.png", "new.json", "new.jsonl"}) {
    const Outcome outcome = [&] {
      const ScopedFullDisk full;
      return click({"-o", outputs / name, "--overwrite"});
    }();
    EXPECT_TRUE(refused(outcome, 1, name));
  }
  EXPECT_THAT(outputs.names(), ElementsAre("old.png"));
  EXPECT_EQ(contents(old), "old");
  fs::create_symlink("/dev/full", inputs / "full.png");
  EXPECT_TRUE(refused(click({"-o", inputs / "full.png"}), 1, "No space left on device"));
}

TEST_F(Segment, StopsWhenCancelled) {
  Cancellation cancellation;
  cancellation.request();
  EXPECT_TRUE(refused(segment({photo, "--point=1,1", "-o", outputs / "a.png"}, &cancellation), 130,
                      "interrupted"));
  EXPECT_THAT(outputs.names(), IsEmpty());
}

TEST_F(Segment, ExplainsBadWeights) {
  const fs::path file = inputs / "model/model.safetensors";
  fs::resize_file(file, fs::file_size(file) - 100);
  EXPECT_TRUE(refused(click({"-o", outputs / "a.png"}), 3, "model.safetensors"));

  NamedTensors tensors = miniature_weights(sam::Generation::kSam2);
  const std::string missing = tensors.extract(tensors.begin()).key();
  write_safetensors(file, tensors);
  EXPECT_TRUE(refused(click({add_photo("b.png"), "-o", outputs / "folder"}), 3, missing));
  EXPECT_THAT(outputs.names(), IsEmpty());
}

TEST_F(SegmentRefuses, AMissingModel) { EXPECT_TRUE(refused(click({}), 3, model)); }

TEST_F(SegmentRefuses, BadImages) {
  const std::string whole = contents(photo);
  // A BMP header for 60000x60000 pixels.
  std::string enormous("BM\0\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\x60\xea\0\0\x60\xea\0\0\1\0\x18",
                       29);
  enormous.resize(100);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {inputs.write("cut.png", whole.substr(0, whole.size() / 2)), "cut.png"},
      {inputs.write("enormous.bmp", enormous), "60000"},
      {inputs.write("empty.jpg", ""), "empty.jpg"},
      {inputs / "absent.jpg", "No such file"},
      {inputs.path(), "cannot read"}};
  for (const auto& [image, words] : cases) {
    EXPECT_TRUE(refused(segment({image, "--point=1,1", "-o", outputs / "a.jsonl"}), 2, words));
  }
}

TEST_F(SegmentRefuses, BadPromptsAndOptions) {
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{}, "say what to segment"},
      {{"--point", "48,1"}, "outside the 48x32 image"},
      {{"--point", "-1,1"}, "outside the 48x32 image"},
      {{"--point", "1e300,1"}, "outside the 48x32 image"},
      {{"--point", "1"}, "X,Y"},
      {{"--point", "1,"}, "X,Y"},
      {{"--point", "1;2"}, "X,Y"},
      {{"--point", "nan,1"}, "X,Y"},
      {{"--point", "1,5,2,5"}, "X,Y"},
      {{"--point", "1,1,2"}, "label 2"},
      {{"--box", "30,20,10,5"}, "reversed"},
      {{"--box", "1,2,3"}, "LEFT,TOP,RIGHT,BOTTOM"},
      {{"--box=1,1,5,5", "--box=2,2,6,6", "--point=3,3"}, "2 boxes"},
      {{"--prompts", inputs.write("p.json", "[{")}, "not valid JSON"},
      {{"--prompts", inputs / "p.json", "--point=1,1"}, "cannot be mixed"},
      {{"--point=1,1", "--mask-input", inputs.write("m.json", "[]")}, "--return-logits"},
      {{"--point=1,1", "--mask-format", "svg"}, "'svg'"},
      {{"--point=1,1", "--draw", "outline"}, "'outline'"},
      {{"--point=1,1", "--precision", "fp7"}, "'fp7'"},
      {{"--point=1,1", "--device", "abacus"}, "'abacus'"},
      {{"--point=1,1", "--threads", "-2"}, "-2"}};
  for (auto [arguments, words] : cases) {
    arguments.insert(arguments.end(), {photo, "-o", outputs / "a.png"});
    EXPECT_TRUE(refused(segment(arguments), 2, words)) << "wanted: " << words;
  }
}

TEST_F(SegmentRefuses, BadOutputs) {
  fs::create_symlink(photo, inputs / "link.png");
  const std::string namesake = add_photo("other/photo.png");
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{"-o", outputs / "a.gif"}, "must end in"},
      {{"-o", "-"}, "use --json"},
      {{"-o", outputs / "absent/a.png"}, "is not a folder"},
      {{"-o", photo + "/{stem}.png"}, "is not a folder"},
      {{"-o", outputs / "a.jpg", "--draw", "cutout"}, "transparent"},
      {{"-o", outputs / "a.json", "--draw", "mask"}, "--draw needs"},
      {{"-o", inputs / "other/../photo.png", "--overwrite"}, "is an input"},
      {{"-o", inputs / "link.png", "--overwrite"}, "is an input"},
      {{"-o", inputs.path(), "--draw", "mask", "--overwrite"}, "is an input"},
      {{namesake, "-o", outputs / "a.png"}, "room for one"},
      {{namesake, "-o", outputs / "folder"}, "would both be"}};
  for (const auto& [arguments, words] : cases) {
    EXPECT_TRUE(refused(click(arguments), 2, words)) << "wanted: " << words;
  }
}

}  // namespace
}  // namespace tapetum::test
