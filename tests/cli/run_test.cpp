#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "formats/npz.h"
#include "formats/onnx/writer.h"
#include "graph/builder.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

class Run : public testing::Test {
 protected:
  Run() {
    const Value table = Value::input("table", DType::kFloat32, {Dim::symbol("rows")});
    const Value index = Value::input("index", DType::kInt64, {2});
    write_onnx({{table, index}, {{"picked", op::gather(table, index, 0)}}}, model_);
  }

  Outcome run(const std::vector<NamedTensor>& arrays, const Arguments& more = {}) const {
    write_npz(folder_ / "in.npz", arrays);
    Arguments arguments = {"run", model_, "--input-data", folder_ / "in.npz"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return run_command(arguments);
  }

  TempFolder folder_;
  std::string model_ = folder_ / "model.onnx";
  std::string output_ = folder_ / "out.npz";
  NamedTensor table_{"table", Tensor::vector<float>({10, 20, 30})};
  NamedTensor index_{"index", Tensor::vector(Ints{2, 0})};
};

TEST_F(Run, SavesAndSummarisesTheOutputs) {
  const Outcome outcome = run({index_, table_}, {"-o", output_});
  ASSERT_EQ(outcome.code, 0) << outcome.err;
  EXPECT_THAT(outcome.out, ContainsRegex("picked +float32\\[2\\] +10 +20 +30"));
  const NamedTensor saved = read_arrays(output_).at(0);
  EXPECT_EQ(saved.name, "picked");
  EXPECT_THAT(saved.tensor.to_vector<float>(), ElementsAre(30, 10));
  const auto report = nlohmann::json::parse(run({index_, table_}, {"--json"}).out);
  EXPECT_EQ(report["precision"], "fp32");
  EXPECT_EQ(report["outputs"][0]["max"], 30);
}

TEST_F(Run, SaysWhatIsWrongWithTheInputs) {
  EXPECT_TRUE(refused(run({table_}), 2, "lacks 'index'; the model takes 'table' float32[rows]"));
  EXPECT_TRUE(refused(run({table_, index_, {"extra", index_.tensor}}), 2, "'extra' to spare"));
  EXPECT_TRUE(refused(run({table_, {"index", Tensor::vector(Ints{1})}}), 2,
                      "'index' must be int64[2]; got int64[1]"));
  EXPECT_TRUE(refused(run({{"table", Tensor::vector<double>({1})}, index_}), 2, "got float64[1]"));
  EXPECT_TRUE(refused(run({table_, {"index", Tensor::vector(Ints{0, 9})}}), 4, "Gather"));
  EXPECT_TRUE(refused(run_command({"run", model_}), 2, "give --input-data"));
  EXPECT_TRUE(refused(run_command({"run", folder_ / "absent.onnx"}), 3, "No such file"));
  EXPECT_TRUE(refused(run_command({"run"}), 2, "is required"));
}

TEST_F(Run, GuardsWhatItWouldOverwrite) {
  EXPECT_TRUE(refused(run({table_, index_}, {"-o", folder_ / "out.json"}), 2, "end in .npz"));
  EXPECT_EQ(run({table_, index_}, {"-o", folder_ / "in.npz", "--overwrite"}).code, 2);
  folder_.write("out.npz", "precious");
  EXPECT_TRUE(refused(run({table_, index_}, {"-o", output_}), 1, "--overwrite"));
}

TEST_F(Run, FindsAGraphAndItsSidecarInTheHubsCache) {
  const std::string commit(40, 'a');
  folder_.write("hub/models--acme--net/refs/main", commit);
  const auto snapshot = folder_ / ("hub/models--acme--net/snapshots/" + commit + "/onnx");
  std::filesystem::create_directories(snapshot);
  const Value weights = Value::constant(Tensor::vector(std::vector<float>(512, 7)));
  write_onnx({{}, {{"y", weights}}}, snapshot / "net.onnx", {.sidecar_threshold = 0});
  const ScopedVariable cache("HF_HUB_CACHE", folder_ / "hub");
  const Arguments arguments = {"run", "acme/net/onnx/net.onnx", "--offline"};
  EXPECT_THAT(run_command(arguments).out, ContainsRegex("y +float32\\[512\\] +7"));
  std::filesystem::remove(snapshot / "net.onnx.data");
  EXPECT_TRUE(refused(run_command(arguments), 3, "onnx/net.onnx.data"));
}

TEST_F(Run, HasCompanionsInInspectAndSys) {
  const auto facts = nlohmann::json::parse(run_command({"inspect", model_, "--json"}).out);
  EXPECT_EQ(facts["inputs"][0]["shape"][0], "rows");
  EXPECT_THAT(run_command({"inspect", model_}).out, AllOf(HasSubstr("rows"), HasSubstr("Gather")));
  const auto system = nlohmann::json::parse(run_command({"sys", "--json"}).out);
  EXPECT_THAT(system["operators"].get<std::vector<std::string>>(), testing::Contains("If"));
}

}  // namespace
}  // namespace tapetum::test
