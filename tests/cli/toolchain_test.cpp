#include "cli/command.h"
#include "models/sam/miniature.h"
#include "toolchain/labelled_pictures.h"
#include "toolchain/small_graphs.h"

namespace tapetum::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class Toolchain : public testing::Test {
 protected:
  Outcome eval(Arguments more) {
    more.insert(more.begin(), {"eval", "-m", model, "--dataset", dataset});
    return run_command(more);
  }

  TempFolder folder;
  std::string model = write_miniature_sam(folder / "model");
  std::string dataset = write_coco(folder, coco_document(folder));
  std::string graph = write_chain(folder, "relu.onnx", "Relu");
  std::string saved = folder / "report.json";
};

TEST_F(Toolchain, EvalTakesWinmlsFlags) {
  const Outcome outcome = eval({"--task",
                                "mask-generation",
                                "--ep",
                                "cpu",
                                "--device",
                                "cpu",
                                "--precision",
                                "fp32",
                                "--dataset-revision",
                                "abc",
                                "--split",
                                "train",
                                "--samples",
                                "2",
                                "--no-shuffle",
                                "--no-streaming",
                                "--column",
                                "prompt_mode=point",
                                "--output",
                                saved,
                                "--overwrite",
                                "--no-color"});
  ASSERT_EQ(outcome.code, 0) << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("2 of 3 objects, in 2 images, by point"),
                                 ContainsRegex("mIoU +0\\.")));
  EXPECT_THAT(outcome.err, HasSubstr("has no split 'train'"));
  EXPECT_EQ(read_json_file(saved)["dataset"]["shuffle"], false);
}

TEST_F(Toolchain, EvalRefusesBadUsage) {
  EXPECT_TRUE(refused(run_command({"eval"}), 2, "say which data set"));
  EXPECT_TRUE(refused(eval({"--column", "prompt_mode"}), 2, "KEY=VALUE"));
  EXPECT_TRUE(refused(eval({"--column", "prompt_mode=text"}), 2, "bbox or point"));
  EXPECT_TRUE(refused(eval({"--column", "colour=red"}), 2, "no key 'colour'"));
  EXPECT_TRUE(refused(eval({"--column", "min_mask_coverage=5"}), 2, "from 0 to 1"));
  EXPECT_TRUE(refused(eval({"--task", "translation"}), 2, "mask-generation"));
  EXPECT_TRUE(refused(eval({"--seed=-1"}), 2, "seed"));
  EXPECT_TRUE(refused(eval({"--reference", model}), 2, "--mode compare"));
  EXPECT_TRUE(refused(eval({"-o", dataset, "--overwrite"}), 2, "is an input"));
  EXPECT_THAT(run_command({"eval", "--schema"}).out, HasSubstr("mask_column"));
}

TEST_F(Toolchain, CompareGivesAVerdictAndWarnsOfAnEmptyOne) {
  const Outcome outcome = eval({"--mode", "compare", "--precision", "fp32"});
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("gate +passed"), HasSubstr("image_embedding")));
  EXPECT_THAT(outcome.err, HasSubstr("compared with itself"));
}

TEST_F(Toolchain, CompareNamesTheFirstLayerToDiverge) {
  const Outcome outcome = run_command(
      {"compare", "-m", write_chain(folder, "other.onnx", "Sigmoid"), "--reference", graph});
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("100, made up with seed 42"),
                                 HasSubstr("below 40 dB: /net/layers.0/act")));
}

TEST_F(Toolchain, AnalyzeStillReportsWhenItExitsWithOne) {
  EXPECT_EQ(run_command({"analyze", "--model", graph, "--ep", "cpu", "--device", "all"}).code, 0);
  const Outcome missing = run_command(
      {"analyze", "-m", graph, "--ep", "absent", "--format", "json", "--output", saved});
  EXPECT_EQ(missing.code, 1);
  EXPECT_EQ(Json::parse(missing.out), read_json_file(saved));
  const Outcome unsupported =
      run_command({"analyze", "-m", write_chain(folder, "odd.onnx", "Frobnicate")});
  EXPECT_EQ(unsupported.code, 1);
  EXPECT_THAT(unsupported.out, ContainsRegex("Frobnicate +1 +unsupported"));
}

TEST_F(Toolchain, OpTracingTakesAnOptionalLevel) {
  const auto perf = [&](Arguments more) {
    more.insert(more.begin(), {"perf", "-m", graph, "--iterations", "1"});
    return run_command(more);
  };
  EXPECT_THAT(perf({"--op-tracing", "--no-memory"}).out, HasSubstr("GFLOP/s"));
  EXPECT_THAT(perf({"--op-tracing", "detail"}).out, HasSubstr("/net/scale/Mul"));
  EXPECT_TRUE(refused(perf({"--op-tracing", "deep"}), 2, "basic or detail"));
}

}  // namespace
}  // namespace tapetum::test
