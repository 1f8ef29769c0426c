// Writes small graphs in each of the writer's forms, with inputs and the references' outputs, for
// tests/full/test_onnx_models.py to give to ONNX Runtime.

#include <fmt/core.h>

#include "formats/npz.h"
#include "formats/onnx/writer.h"
#include "graph/branches.h"
#include "graph/evaluate.h"
#include "support/fused_samples.h"

namespace tapetum::test {
namespace {

FusedSample branching_sample() {
  Sample sample;
  const Value x = sample.random({3, 32});
  const Value condition = sample.input(Tensor::scalar(true));
  const Value inside = Value::input("inside", x.info());
  const Branches branches{{{inside}, {{"", op::linear(inside, weight({16, 32}))}}},
                          {{inside}, {{"", inside}}}};
  return {"branches", sample.graph(make_if(condition, branches, {x})), sample.data};
}

void write_sample(const FusedSample& sample, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  write_onnx(sample.graph, folder / "plain.onnx");
  write_onnx(sample.graph, folder / "sidecar.onnx", {.sidecar_threshold = 0});
  write_onnx(sample.graph, folder / "fp16.onnx", {.float16_weights = true});
  std::vector<NamedTensor> arrays = {{"expected", evaluate(sample.graph, sample.data)[0]}};
  for (size_t i = 0; i < sample.data.size(); ++i) {
    arrays.push_back({sample.graph.inputs[i].node().operation.name, sample.data[i]});
  }
  write_npz(folder / "arrays.npz", arrays);
}

}  // namespace
}  // namespace tapetum::test

int main(int argc, char** argv) try {
  using namespace tapetum::test;
  if (argc != 2) throw tapetum::InputError("usage: write_onnx_samples FOLDER");
  std::vector<FusedSample> samples = fused_samples();
  samples.push_back(branching_sample());
  for (const FusedSample& sample : samples) {
    write_sample(sample, std::filesystem::path(argv[1]) / sample.name);
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
