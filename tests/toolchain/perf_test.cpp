#include "toolchain/perf.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "models/sam/miniature.h"
#include "support/errors.h"
#include "support/sandbox.h"
#include "toolchain/labelled_pictures.h"
#include "toolchain/operator_profile.h"
#include "toolchain/small_graphs.h"
#include "toolchain/statistics.h"

namespace tapetum::test {
namespace {

TEST(Statistics, TakesPercentilesFromTheSamplesWithoutInterpolating) {
  std::vector<double> samples(20);
  std::iota(samples.rbegin(), samples.rend(), 1);
  const Statistics statistics = summarise(samples);
  EXPECT_EQ(statistics.min, 1);
  EXPECT_EQ(statistics.p50, 11);
  EXPECT_EQ(statistics.p90, 19);
  EXPECT_EQ(statistics.p95, 20);
  EXPECT_EQ(statistics.p99, 20);
  EXPECT_EQ(statistics.max, 20);
  EXPECT_EQ(statistics.mean, 10.5);
}

TEST(Statistics, GivesThePopulationsDeviation) {
  EXPECT_EQ(summarise(std::vector<double>{2, 4, 4, 4, 5, 5, 7, 9}).deviation, 2);
  EXPECT_EQ(summarise(std::vector<double>{3}).deviation, 0);
  EXPECT_EQ(summarise({}).mean, 0);
}

TEST(OperatorProfile, GroupsByOperatorAndShapeAndAveragesOverRuns) {
  const Trace one_run = {{"Softmax", "a", "8", 1, 0},
                         {"Linear", "b", "2x2", 2, 4e6},
                         {"Linear", "c", "4x4", 3, 30e6},
                         {"Linear", "d", "2x2", 4, 8e6}};
  Trace trace = one_run;
  trace.insert(trace.end(), one_run.begin(), one_run.end());
  EXPECT_EQ(profile_operators(trace, 2), Json::parse(R"([
      {"op": "Linear", "shape": "2x2", "calls": 2, "ms": 6, "percent": 60, "flops": 12e6, "gflops": 2},
      {"op": "Linear", "shape": "4x4", "calls": 1, "ms": 3, "percent": 30, "flops": 30e6, "gflops": 10},
      {"op": "Softmax", "shape": "8", "calls": 1, "ms": 1, "percent": 10, "flops": 0, "gflops": null}])"));
}

class Perf : public testing::Test {
 protected:
  Json measure(const PerfOptions& options) { return measure_performance(model, options); }

  TempFolder folder;
  ModelOptions model{.model = write_miniature_sam(folder / "model")};
};

TEST_F(Perf, EachRunIsTheSumOfItsComponents) {
  const Json report = measure({.iterations = 3, .warmup = 1});
  const Json& parts = report.at("components");
  ASSERT_EQ(parts.size(), 2);
  ASSERT_EQ(report.at("raw_samples_ms").size(), 3);
  for (int run = 0; run < 3; ++run) {
    const auto sample = [&](const Json& part) -> double { return part.at("raw_samples_ms")[run]; };
    // Each of the three was rounded to a microsecond.
    EXPECT_NEAR(sample(report),
                sample(parts.at("image-encoder")) + sample(parts.at("prompt-decoder")), 0.0016);
  }
  EXPECT_EQ(report.at("schema_version"), 2);
  EXPECT_EQ(report.at("precision"), name_of(fastest_precision(Precision::kBf16)));
  EXPECT_EQ(report.at("benchmark_info").at("iterations"), 3);
  EXPECT_GT(report.at("peak_rss_mib"), 0);
}

TEST_F(Perf, TimesOneComponent) {
  const Json report = measure({.iterations = 1, .warmup = 0, .component = "prompt-decoder"});
  EXPECT_EQ(report.at("components").size(), 1);
  EXPECT_EQ(report.at("latency_ms"), report.at("components").at("prompt-decoder").at("latency_ms"));
  EXPECT_THAT([&] { measure({.component = "decoder"}); },
              Fails<InputError>("it has image-encoder, prompt-decoder"));
}

TEST_F(Perf, ADurationReplacesTheCountButGivesOneRunAtLeast) {
  EXPECT_EQ(measure({.warmup = 0, .duration = 1e-12}).at("raw_samples_ms").size(), 1);
}

TEST_F(Perf, TracesOperators) {
  const Json report = measure({.iterations = 2, .warmup = 0, .op_tracing = TraceDetail::kBasic});
  double percent = 0;
  for (const Json& row : report.at("components").at("image-encoder").at("operators")) {
    percent += row.at("percent").get<double>();
  }
  EXPECT_NEAR(percent, 100, 0.1);
  EXPECT_EQ(report.at("raw_samples_ms").size(), 2);
}

TEST_F(Perf, NeedsWeightsUnlessToldToMakeThemUp) {
  std::filesystem::remove(folder / "model/model.safetensors");
  EXPECT_THAT([&] { measure({}); }, Fails<ModelError>("model.safetensors"));
  model.random_weights = true;
  EXPECT_EQ(measure({.iterations = 1, .warmup = 0})["benchmark_info"]["random_weights"], true);
}

TEST_F(Perf, TimesWholeCallsOnAnImage) {
  write_picture(folder, "a.png");
  const Json whole =
      measure({.iterations = 2, .warmup = 0, .image = folder / "a.png"}).at("end_to_end");
  EXPECT_EQ(whole.at("raw_samples_ms").size(), 2);
  EXPECT_EQ(whole.at("stages_ms").size(), 4);
  EXPECT_THAT([&] { measure({.image = folder / "absent.png"}); }, Fails<InputError>("absent.png"));
}

TEST_F(Perf, RefusesOptionsThatDoNotSuitAWholeModel) {
  EXPECT_THAT([&] { measure({.inputs = {.batch_size = 2}}); }, Fails<InputError>("lone .onnx"));
  EXPECT_THAT([&] { measure({.task = "translation"}); }, Fails<InputError>("mask-generation"));
}

TEST_F(Perf, SizesALoneGraphsInputsAsAsked) {
  model.model = write_chain(folder, "free.onnx", "Relu", Dim::symbol("n"), Dim::symbol("width"));
  const auto shape = [&](const InputOptions& inputs) {
    return measure(
               {.iterations = 1, .warmup = 0, .inputs = inputs})["model_info"]["input_shapes"][0]
        .get<Shape>();
  };
  const std::string sizes = folder.write("sizes.json", R"({"width": 7})");
  EXPECT_EQ(shape({.batch_size = 4, .shape_config = sizes}), (Shape{4, 7}));
  write_npz(folder / "in.npz",
            std::vector<NamedTensor>{{"x", Tensor::zeros(DType::kFloat32, {3, 5})}});
  EXPECT_EQ(shape({.input_data = folder / "in.npz"}), (Shape{3, 5}));

  const Json rates = measure({.iterations = 1, .inputs = {.batch_size = 4}})["throughput"];
  EXPECT_NEAR(rates["samples_per_sec"], 4 * rates["batches_per_sec"].get<double>(), 0.003);
  EXPECT_THAT([&] { shape({.batch_size = 0}); }, Fails<InputError>("1 or more"));
  folder.write("sizes.json", R"({"width": -7})");
  EXPECT_THAT([&] { shape({.shape_config = sizes}); }, Fails<InputError>("'width' must be"));
  folder.write("sizes.json", R"({"n": 1000000, "width": 1000000})");
  EXPECT_THAT([&] { shape({.shape_config = sizes}); }, Fails<InputError>("too large"));
  model.model = write_chain(folder, "fixed.onnx", "Relu", 1);
  EXPECT_THAT([&] { shape({.batch_size = 4}); }, Fails<InputError>("fixes its batch size"));
}

TEST_F(Perf, RefusesBadCountsBeforeLoading) {
  model.model = folder / "absent";
  EXPECT_THAT([&] { measure({.iterations = 0}); }, Fails<InputError>("iterations"));
  EXPECT_THAT([&] { measure({.warmup = -1}); }, Fails<InputError>("warmup"));
  EXPECT_THAT([&] { measure({.duration = NAN}); }, Fails<InputError>("duration"));
}

}  // namespace
}  // namespace tapetum::test
