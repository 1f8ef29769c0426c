#include "formats/onnx/writer.h"

#include "formats/onnx/reader.h"
#include "graph/branches.h"
#include "graph/evaluate.h"
#include "support/errors.h"
#include "support/fused_samples.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

using testing::ElementsAre;

class OnnxWriter : public testing::Test {
 protected:
  OnnxFile round_trip(const Graph& graph, const OnnxWriteOptions& options = {}) const {
    return OnnxFile(write_onnx(graph, folder_ / "model.onnx", options).front());
  }

  TempFolder folder_;
  Value x_ = Value::input("x", DType::kFloat32, {Dim::symbol("batch"), 32});
  std::vector<Tensor> data_ = {random_tensor({3, 32})};
};

TEST_F(OnnxWriter, KeepsWhatFusedOperatorsCompute) {
  for (const FusedSample& sample : fused_samples()) {
    SCOPED_TRACE(sample.name);
    const Graph read = round_trip(sample.graph).graph();
    for (size_t i = 0; i < read.inputs.size(); ++i) {
      EXPECT_EQ(describe(read.inputs[i].info()), describe(sample.graph.inputs[i].info()));
    }
    EXPECT_TRUE(
        close(evaluate(read, sample.data)[0], evaluate(sample.graph, sample.data)[0], 1e-5));
  }
}

TEST_F(OnnxWriter, LeavesBatchAndTokensFree) {
  const Value x =
      Value::input("x", DType::kFloat32, {Dim::symbol("batch"), Dim::symbol("tokens"), 8});
  const Graph graph{{x}, {{"y", op::attention(x, x, x, {.heads = 2})}}};
  const Graph read = round_trip(graph).graph();
  for (const Shape& shape : {Shape{1, 1, 8}, Shape{3, 7, 8}}) {
    const std::vector data = {random_tensor(shape)};
    EXPECT_TRUE(close(evaluate(read, data)[0], evaluate(graph, data)[0], 1e-5));
  }
}

TEST_F(OnnxWriter, NamesEveryOutputEvenARepeatAConstantOrAnInput) {
  const Value y = op::add(x_, Value::constant(random_tensor({32}), "a"));
  const Graph graph{{x_}, {{"a", y}, {"b", y}, {"c", weight({2})}, {"d", x_}, {"x", x_}}};
  const Graph read = round_trip(graph).graph();
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    EXPECT_EQ(read.outputs.at(i).name, graph.outputs[i].name);
    EXPECT_TRUE(close(evaluate(read, data_)[i], evaluate(graph, data_)[i], 0));
  }
}

TEST_F(OnnxWriter, MovesLargeWeightsToASidecar) {
  const Graph graph{{x_}, {{"y", op::linear(x_, weight({33, 32}), weight({33}))}}};
  round_trip(graph);
  EXPECT_THAT(folder_.names(), ElementsAre("model.onnx"));
  const OnnxFile file = round_trip(graph, {.sidecar_threshold = 4096});
  EXPECT_THAT(folder_.names(), ElementsAre("model.onnx", "model.onnx.data"));
  EXPECT_LT(std::filesystem::file_size(folder_ / "model.onnx"), 1024);
  EXPECT_TRUE(close(evaluate(file.graph(), data_)[0], evaluate(graph, data_)[0], 1e-5));
}

TEST_F(OnnxWriter, StoresFloat16UnlessAWeightWouldOverflow) {
  const Value y = op::linear(op::linear(x_, weight({32, 32})), weight({4, 32}, 1e6F));
  const Graph graph{{x_}, {{"y", op::linear(x_, weight({8, 32}))}, {"large", y}}};
  const Census in_float32 = census(round_trip(graph).graph());
  const OnnxFile file = round_trip(graph, {.float16_weights = true});
  EXPECT_EQ(file.summary().initialisers.at("float16").tensors, 2);
  EXPECT_EQ(file.summary().initialisers.at("float32").elements, 4 * 32);
  EXPECT_EQ(census(file.graph()), in_float32);
  EXPECT_TRUE(close(evaluate(file.graph(), data_)[0], evaluate(graph, data_)[0], 2e-3));
}

TEST_F(OnnxWriter, WritesBranches) {
  const Value condition = Value::input("condition", DType::kBool, {});
  const Value inside = Value::input("inside", x_.info());
  const Branches branches{{{inside}, {{"", op::linear(inside, weight({4, 32}))}}},
                          {{inside}, {{"", inside}}}};
  const Graph graph{{x_, condition}, {{"y", make_if(condition, branches, {op::relu(x_)})[0]}}};
  const Graph read = round_trip(graph).graph();
  for (const bool taken : {true, false}) {
    const std::vector data = {data_[0], Tensor::scalar(taken)};
    EXPECT_TRUE(close(evaluate(read, data)[0], evaluate(graph, data)[0], 1e-5));
  }
}

TEST_F(OnnxWriter, LeavesNothingBehindWhenItFails) {
  const Graph clashing{{x_}, {{"x", op::relu(x_)}}};
  EXPECT_THAT([&] { round_trip(clashing); }, Fails<Error>("a name of its own"));
  std::filesystem::create_directory(folder_ / "model.onnx.data");
  const Graph graph{{x_}, {{"y", op::linear(x_, weight({32, 32}))}}};
  EXPECT_THAT([&] { round_trip(graph, {.sidecar_threshold = 0}); },
              Fails<Error>("model.onnx.data"));
  EXPECT_THAT(folder_.names(), ElementsAre("model.onnx.data"));
}

}  // namespace
}  // namespace tapetum::test
