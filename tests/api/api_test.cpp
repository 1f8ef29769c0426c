#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "media/encode.h"
#include "models/sam/miniature.h"
#include "models/sam/sam.h"
#include "models/sam3/miniature.h"
#include "support/errors.h"
#include "support/sandbox.h"
#include "tapetum/tapetum.h"
#include "toolchain/small_graphs.h"

namespace tapetum::v1 {
namespace {

using test::Fails;
using testing::ElementsAre;

constexpr int kWidth = 40;
constexpr int kHeight = 30;

std::vector<uint8_t> bytes_of(const Image& image) {
  return {image.pixels(), image.pixels() + image.width() * image.height() * image.channels()};
}

std::vector<uint8_t> bytes_of(const Tensor& mask) {
  return {mask.data<bool>(), mask.data<bool>() + mask.size()};
}

tapetum::Image gradient() {
  tapetum::Image image = tapetum::Image::blank({kWidth, kHeight});
  for (size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = i * 7 % 251;
  return image;
}

struct Library : testing::Test {
  test::TempFolder folder;
  test::ScopedVariable no_variable{"SAM_WEIGHTS_DIR", std::nullopt};
  std::string model = test::write_miniature_sam(folder / "model");
  Sam sam = Sam::from_pretrained(model);
  Image image = Image::from_pixels(gradient().pixels.data(), kWidth, kHeight);
  Prompt click{.points = {{10, 12}, {30, 5, 0}}};
  Prompt box{.box = Box{2, 3, 25, 20}};
};

TEST_F(Library, Sam3FindsPhrasesAndTakesClicks) {
  EXPECT_THAT([&] { Sam3::from_pretrained(model); }, Fails<ModelError>("is not SAM3"));
  const Sam3 sam3 = Sam3::from_pretrained(test::write_miniature_sam3(folder / "sam3"));
  const Matches found =
      sam3.find(image, {"car", "far too long"}, {.threshold = 0, .max_instances = 2});
  ASSERT_EQ(found.instances().size(), 4);
  EXPECT_EQ(found.instances()[2].prompt_index, 1);
  EXPECT_GT(found.presence().at(0), found.instances()[0].score);
  EXPECT_THAT(found.truncated(), ElementsAre(true, true));
  EXPECT_EQ(found.warnings().size(), 1);

  const Sam3Image view = sam3.embed(image);
  EXPECT_EQ(bytes_of(view.find({"car"}, {.threshold = 0}).instances()[1].mask),
            bytes_of(found.instances()[1].mask));
  EXPECT_EQ(view({click}).instances().size(), 1);
  EXPECT_THAT([&] { view.find({""}); }, Fails<InputError>("is empty"));
}

TEST_F(Library, GivesTheEnginesMasks) {
  const std::vector<tapetum::Prompt> prompts = {{.points = {{10, 12, true}, {30, 5, false}}},
                                                {.box = tapetum::Box{2, 3, 25, 20}}};
  const auto expected =
      tapetum::Sam::from_pretrained({.model = model}).segment(gradient(), prompts);
  for (const Segmentation& out : {sam(image, {click, box}), sam.embed(image)({click, box})}) {
    ASSERT_EQ(out.instances().size(), 2);
    for (size_t i = 0; i < 2; ++i) {
      const Instance& instance = out.instances()[i];
      const tapetum::Instance& truth = expected.results[i].instances[0];
      EXPECT_THAT(instance.mask.shape(), ElementsAre(kHeight, kWidth));
      EXPECT_EQ(bytes_of(instance.mask), truth.mask.dense().pixels);
      EXPECT_EQ(std::tie(instance.prompt_index, instance.score, instance.area, instance.box.x1),
                std::tie(i, truth.score, truth.area, truth.box.x1));
      EXPECT_FALSE(instance.logits);
    }
    EXPECT_EQ(Json::parse(out.to_json("rle"))["results"],
              to_json(expected, MaskFormat::kRle)["results"]);
    EXPECT_EQ(Json::parse(out.to_coco(7, 3))[1]["category_id"], 3);
  }
}

TEST_F(Library, RefinesAndDraws) {
  const Segmentation first = sam(image, {box}, {.candidates = true, .return_logits = true});
  ASSERT_EQ(first.instances().size(), 3);
  EXPECT_TRUE(sam(image, {}).instances().empty());
  for (const Instance& instance : sam(image, {box}).instances()) EXPECT_TRUE(instance.mask);
  const float plain = sam(image, {box}).instances()[0].score;
  box.mask_input = first.instances()[0].logits;
  EXPECT_NE(sam(image, {box}).instances()[0].score, plain);

  EXPECT_EQ(first.plot("cutout").channels(), 4);
  EXPECT_EQ(std::ranges::count(bytes_of(first.plot("mask")), 255), first.instances()[0].area);
  first.plot().save(folder / "overlay.png");
  EXPECT_EQ(bytes_of(Image::read(folder / "overlay.png")), bytes_of(first.plot()));
}

TEST_F(Library, TakesWeightsDirThenTheVariableThenTheId) {
  const std::string other = test::write_miniature_sam(folder / "other");
  const auto source = [](const std::string& id, const LoadOptions& options) {
    return Json::parse(Sam::from_pretrained(id, options).info())["weights"]["path"];
  };
  EXPECT_EQ(source(other, {}), other);
  const test::ScopedVariable variable("SAM_WEIGHTS_DIR", model);
  EXPECT_EQ(source(other, {}), model);
  EXPECT_EQ(source("org/name", {.weights_dir = other}), other);
  EXPECT_THAT([&] { source("", {.weights_dir = "org/name"}); },
              Fails<ModelError>("weights_dir 'org/name' is not a folder"));
}

TEST_F(Library, WarmsUpOnceAndWarns) {
  std::vector<std::string> warnings;
  const Sam cold = Sam::from_pretrained(
      model, {.revision = "v2", .warmup = false, .on_warning = [&](const std::string& message) {
                warnings.push_back(message);
              }});
  EXPECT_THAT(warnings, ElementsAre(testing::HasSubstr("revision is ignored")));
  EXPECT_TRUE(Json::parse(cold.info())["warmup_ms"].is_null());
  const std::string warm = sam.info();
  EXPECT_GT(Json::parse(warm)["warmup_ms"], 0);
  sam.warmup();
  EXPECT_EQ(sam.info(), warm);
}

TEST_F(Library, ThrowsItsOwnErrors) {
  EXPECT_THAT([&] { sam(image, {{.points = {{99, 1}}}}); }, Fails<InputError>("outside"));
  EXPECT_THAT([&] { sam(image, {{.points = {{1, 1, 2}}}}); }, Fails<InputError>("label"));
  EXPECT_THAT([&] { sam(image, {click}).plot("sketch"); }, Fails<InputError>("kind 'sketch'"));
  EXPECT_THAT([&] { Image::read(folder / "absent.png"); }, Fails<InputError>("absent.png"));
  EXPECT_THAT([&] { image.save(folder / "absent/a.png"); }, Fails<Error>("a.png"));
  EXPECT_THAT([&] { Sam::from_pretrained(folder / "absent"); }, Fails<ModelError>("absent"));
  EXPECT_THAT([&] { Sam::from_pretrained(model, {.ep = "x"}); }, Fails<InputError>("ep: "));
  const Cancellation stop;
  stop.request();
  EXPECT_THROW(sam.embed(image, stop), Cancelled);
  EXPECT_THROW(sam(image, {click}, {.cancellation = stop}), Cancelled);
}

TEST_F(Library, ClosingStopsLaterCallsAndSparesResults) {
  const EmbeddedImage view = sam.embed(image);
  const Tensor mask = view({click}).instances()[0].mask;
  const std::vector<uint8_t> expected = bytes_of(mask);
  std::atomic<int> calls = 0;
  const auto call_until_closed = [&] {
    EXPECT_THROW(
        for (;; ++calls) { EXPECT_EQ(bytes_of(view({click}).instances()[0].mask), expected); },
        ClosedError);
  };
  {
    const std::jthread first(call_until_closed);
    const std::jthread second(call_until_closed);
    while (calls < 6 && !HasFailure()) std::this_thread::yield();
    Sam(sam).close();
  }
  sam.close();
  EXPECT_TRUE(sam.closed());
  EXPECT_THROW(sam.info(), ClosedError);
  EXPECT_EQ(bytes_of(mask), expected);
}

TEST(PublicImage, TakesEachPixelFormat) {
  const std::vector<uint8_t> bytes = {10, 20, 30, 0, 40, 50, 60, 255};
  const auto column = [&](PixelFormat format) {
    return bytes_of(Image::from_pixels(bytes.data(), 1, 2, format, 4));
  };
  EXPECT_THAT(column(PixelFormat::kRgb), ElementsAre(10, 20, 30, 40, 50, 60));
  EXPECT_THAT(column(PixelFormat::kBgr), ElementsAre(30, 20, 10, 60, 50, 40));
  EXPECT_THAT(column(PixelFormat::kRgba), ElementsAre(255, 255, 255, 40, 50, 60));
  EXPECT_THAT(column(PixelFormat::kGrey), ElementsAre(10, 10, 10, 40, 40, 40));
  EXPECT_THAT([&] { Image::from_pixels(bytes.data(), 2, 1, PixelFormat::kRgb, 4); },
              Fails<InputError>("row_bytes"));
  EXPECT_THAT([&] { Image::from_pixels(nullptr, 1, 1); }, Fails<InputError>("null"));
  EXPECT_THAT([&] { Image::from_pixels(bytes.data(), -1, 1); }, Fails<InputError>("no pixels"));

  const std::string png = encode_image(gradient(), ImageFormat::kPng);
  EXPECT_EQ(bytes_of(Image::decode(png.data(), png.size())), gradient().pixels);
}

TEST(PublicSession, RunsByName) {
  const test::TempFolder folder;
  const Session session =
      Session::from_pretrained(test::write_chain(folder, "a.onnx", "Relu", 1, 2));
  EXPECT_EQ(Json::parse(session.info())["inputs"].dump(),
            R"([{"name":"x","dtype":"float32","shape":[1,2]}])");
  const Tensor y = session.run({{"x", Tensor({1, 2}, std::vector{-1.0F, 0.25F})}}).at("y");
  EXPECT_EQ(y.data<float>()[0], 0);
  EXPECT_NEAR(y.data<float>()[1], std::tanh(0.75), 1e-6);

  EXPECT_THAT([&] { y.data<int64_t>(); }, Fails<InputError>("holds float32, not int64"));
  EXPECT_THAT([&] { session.run({{"z", y}}); }, Fails<InputError>("lacks 'x'"));
  EXPECT_THAT([&] { session.run({{"x", Tensor()}}); }, Fails<InputError>("input 'x' must be"));
  EXPECT_THAT([] { Tensor({3}, std::vector{1.0F}); }, Fails<InputError>("12 bytes, not 4"));
}

}  // namespace
}  // namespace tapetum::v1
