#include <gtest/gtest.h>

#include <future>

#include "miniature.h"
#include "models/bevformer/detector.h"
#include "samples.h"

namespace tapetum::bevformer {
namespace {

TEST(SurroundCrowd, EachThreadsStreamGivesWhatItGivesAlone) {
  const test::TempFolder folder;
  test::write_miniature_bevformer(folder / "model");
  ModelSource source({.model = folder / "model", .session = {.threads = 2}}, "");
  Detector detector(Detector::load(source), {});
  const std::vector<Frame> frames = {load_frame(test::write_sample(folder, 0), Json::object()),
                                     load_frame(test::write_sample(folder, 1), Json::object()),
                                     load_frame(test::write_sample(folder, 2), Json::object())};
  const auto drive = [&](const std::string& id) {
    std::vector<std::vector<float>> outputs;
    for (Frame frame : frames) {
      if (frame.stream) frame.stream->id = id;
      outputs.push_back(detector.detect(std::move(frame)).logits.to_vector<float>());
    }
    return outputs;
  };
  const auto expected = drive("alone");
  std::vector<std::future<std::vector<std::vector<float>>>> drivers;
  for (const char* id : {"a", "b", "c"})
    drivers.push_back(std::async(std::launch::async, drive, id));
  for (auto& driver : drivers) EXPECT_EQ(driver.get(), expected);
}

}  // namespace
}  // namespace tapetum::bevformer
