#include "formats/onnx/reader.h"

#include "formats/onnx/files.h"
#include "graph/evaluate.h"
#include "support/errors.h"
#include "support/graphs.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

using namespace proto;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TensorInfo floats(Dims shape) { return {DType::kFloat32, std::move(shape)}; }
TensorInfo halves(Dims shape) { return {DType::kFloat16, std::move(shape)}; }
Tensor numbers(const std::vector<float>& values) { return Tensor::vector(values); }
std::string cast_to(DType dtype) { return attribute("to", static_cast<int64_t>(dtype)); }

class OnnxReader : public testing::Test {
 protected:
  OnnxFile open(const std::string& contents) {
    return OnnxFile(folder_.write(fmt::format("{}.onnx", ++files_), contents));
  }

  Graph load(const std::string& contents) {
    return open(contents).graph(
        {.observer = {.on_warning = [&](const std::string& text) { warnings_.push_back(text); }}});
  }

  Tensor run(const std::string& contents, const std::vector<Tensor>& inputs) {
    return evaluate(load(contents), inputs)[0];
  }

  void expect_refusal(const std::string& contents, const std::string& words) {
    EXPECT_THAT([&] { load(contents); },
                testing::ThrowsMessage<ModelError>(AllOf(HasSubstr(".onnx'"), HasSubstr(words))));
  }

  /// y = x + w, without w.
  std::string sum_ = input("x", floats({2})) + node("Add", {"x", "w"}, {"y"}) + output("y");
  TempFolder folder_;
  std::vector<std::string> warnings_;
  int files_ = 0;
};

TEST_F(OnnxReader, SummarisesAFileThatItCannotRun) {
  const std::string contents = model(
      input("x", floats({Dim::symbol("batch"), 2})) + input("w", floats({2})) +
      initialiser("w", numbers({1, 2}), {{"./weights/w.bin"}}) + node("Add", {"x", "w"}, {"a"}) +
      node("Warp", {"a"}, {"b"}, domain("acme")) + node("Loop", {"b"}, {"y"}) + output("y"));
  const OnnxSummary summary = open(contents).summary();
  ASSERT_EQ(summary.inputs.size(), 1);
  EXPECT_EQ(describe(summary.inputs[0].info), "float32[batch, 2]");
  EXPECT_EQ(summary.opsets.at(""), 17);
  EXPECT_EQ(summary.nodes.at(1).op, "acme.Warp");
  EXPECT_EQ(summary.initialisers.at("float32").bytes, 8);
  EXPECT_THAT(summary.external_files, ElementsAre("weights/w.bin"));
  expect_refusal(contents, "not supported: Loop, acme.Warp;");
}

TEST_F(OnnxReader, SortsNodesAndReadsConstants) {
  const std::string graph = node("Mul", {"a", "two"}, {"y"}) + node("Add", {"x", "w"}, {"a"}) +
                            node("Constant", {}, {"two"}, attribute("value_float", 2.0F)) +
                            node("Constant", {}, {"w"}, attribute("value", numbers({1, 2}))) +
                            input("x", floats({2})) + output("y");
  EXPECT_TRUE(close(run(model(graph), {numbers({10, 20})}), numbers({22, 44}), 0));
}

TEST_F(OnnxReader, ReadsListedNumbersAndRawDataAtAnyAlignment) {
  using namespace field::tensor;
  const std::string listed = bytes(kName, "w") + number(kDims, 2) + number(kType, 10) +
                             number(kInt32s, Float16(1.5F).bits) +
                             number(kInt32s, Float16(-2.0F).bits);
  EXPECT_TRUE(close(run(model(sum_ + bytes(field::graph::kInitialiser, listed)), {numbers({0, 0})}),
                    numbers({1.5, -2}), 0));
  for (size_t shift = 0; shift < 4; ++shift) {
    const std::string padding = bytes(field::graph::kName, std::string(shift, 'g'));
    const Graph graph = load(model(padding + initialiser("w", numbers({1, 2})) + sum_));
    const Tensor weight = graph.outputs[0].value.operand(1).tensor();
    EXPECT_EQ(reinterpret_cast<uintptr_t>(weight.bytes()) % sizeof(float), 0);
    EXPECT_TRUE(close(weight, numbers({1, 2}), 0));
  }
}

TEST_F(OnnxReader, UpgradesOlderOpsets) {
  const Tensor x = Tensor::from<float>({1, 2, 2}, {-1, 0, 2, 5});
  const auto apply = [&](int64_t opset, const std::string& op, const std::string& attributes,
                         const Names& outputs = {"y"}) {
    return run(
        model(input("x", TensorInfo::like(x)) + node(op, {"x"}, outputs, attributes) + output("y"),
              opset),
        {x});
  };
  EXPECT_THAT(apply(6, "Clip", attribute("max", 1.0F)).to_vector<float>(),
              ElementsAre(-1, 0, 1, 1));
  EXPECT_EQ(apply(11, "Unsqueeze", attribute("axes", Ints{-1})).shape(), (Shape{1, 2, 2, 1}));
  EXPECT_THAT(apply(17, "ReduceMax", attribute("axes", Ints{1})).to_vector<float>(),
              ElementsAre(2, 5));
  EXPECT_THAT(apply(13, "Split", attribute("axis", int64_t{2}), {"z", "y"}).to_vector<float>(),
              ElementsAre(0, 5));
  EXPECT_THAT(
      apply(7, "Upsample", attribute("scales", std::vector<float>{1, 1, 2})).to_vector<float>(),
      ElementsAre(-1, -1, 0, 0, 2, 2, 5, 5));
  const Tensor over_all =
      evaluate({{}, {{"", op::softmax(Value::constant(x.reshaped({4})), 0)}}}, {})[0];
  EXPECT_TRUE(close(apply(11, "Softmax", ""), over_all.reshaped(x.shape()), 1e-6));
  EXPECT_FALSE(close(apply(13, "Softmax", ""), over_all.reshaped(x.shape()), 1e-3));
}

std::string function(const std::string& name, const std::string& fields) {
  using namespace field::function;
  return bytes(field::model::kFunction, bytes(kName, name) + bytes(kDomain, "local") +
                                            bytes(kInput, "in") + bytes(kOutput, "out") + fields);
}

std::string call(const std::string& name, const std::string& from, const std::string& to) {
  return node(name, {from}, {to}, domain("local"), field::function::kNode);
}

TEST_F(OnnxReader, InlinesFunctions) {
  const std::string reference =
      bytes(field::node::kAttribute, bytes(field::attribute::kName, "value_float") +
                                         bytes(field::attribute::kReference, "by"));
  const std::string scale =
      function("Scale", node("Constant", {}, {"k"}, reference, field::function::kNode) +
                            node("Mul", {"in", "k"}, {"out"}, "", field::function::kNode) +
                            bytes(field::function::kDefault, onnx::encode::attribute("by", 10.0F)));
  const std::string graph = input("x", floats({1})) + node("Scale", {"x"}, {"a"}, domain("local")) +
                            node("Scale", {"a"}, {"y"}, domain("local") + attribute("by", 3.0F)) +
                            output("y");
  EXPECT_TRUE(close(run(model(graph) + scale, {numbers({2})}), numbers({60}), 0));
}

TEST_F(OnnxReader, RefusesEndlessNesting) {
  const std::string caller =
      model(input("x", floats({1})) + node("F", {"x"}, {"y"}, domain("local")) + output("y"));
  expect_refusal(caller + function("F", call("F", "in", "out")), "calls itself");
  std::string graph = output("x");
  for (int depth = 0; depth < 200; ++depth) {
    graph = node("If", {"c"}, {"y"}, branches(graph, output("x"))) + output("y");
  }
  expect_refusal(model(graph), "nested more than 32 deep");
}

TEST_F(OnnxReader, RefusesSmallFilesThatUnfoldToMuch) {
  const auto doubled = [](const std::string& name, const std::string& innermost) {
    std::string file = model(input("x", floats({1})) + node("F12", {"x"}, {name}, domain("local")) +
                             output(name)) +
                       function("F0", innermost);
    for (int level = 0; level < 12; ++level) {
      const std::string inner = fmt::format("F{}", level);
      file +=
          function(fmt::format("F{}", level + 1), call(inner, "in", "t") + call(inner, "t", "out"));
    }
    return file;
  };
  const auto relu = [](size_t length) {
    return node("Relu", {"in"}, {"out"}, attribute("note", std::string(length, 'n')),
                field::function::kNode);
  };
  EXPECT_EQ(open(doubled("y", relu(2))).summary().nodes.size(), 4096);
  expect_refusal(doubled(std::string(40'000, 'y'), relu(2)), "unfold to more than 128.0 MiB");
  expect_refusal(doubled("y", relu(40'000)), "unfold to more than 128.0 MiB");
}

TEST_F(OnnxReader, RefusesEndlessAttributes) {
  std::string attributes;
  for (int i = 0; i < 129; ++i) attributes += attribute(std::to_string(i), 1.0F);
  expect_refusal(
      model(input("x", floats({1})) + node("Relu", {"x"}, {"y"}, attributes) + output("y")),
      "over 128 attributes");
}

TEST_F(OnnxReader, InlinesAnIfWhoseConditionIsKnown) {
  // The other branch would not even load: the axis is not of size 1.
  const std::string squeeze = node("Squeeze", {"x", "one"}, {"s"}) + output("s");
  const Graph graph = load(model(
      input("x", floats({Dim::symbol("n"), 2})) + initialiser("one", Tensor::vector(Ints{1})) +
      node("Shape", {"x"}, {"size"}, attribute("start", int64_t{1})) +
      node("Equal", {"size", "one"}, {"c"}) +
      node("If", {"c"}, {"y"}, branches(squeeze, node("Relu", {"x"}, {"r"}) + output("r"))) +
      output("y")));
  EXPECT_EQ(census(graph), (Census{{"Relu", 1}}));
}

TEST_F(OnnxReader, LetsNestedBranchesReadOuterValues) {
  const std::string inner = node("If", {"d"}, {"i"},
                                 branches(node("Add", {"late", "w"}, {"t"}) + output("t"),
                                          node("Unsqueeze", {"x", "zero"}, {"t"}) + output("t")));
  const TensorInfo flag{DType::kBool, {}};
  const Graph graph =
      load(model(input("x", floats({2})) + input("c", flag) + input("d", flag) +
                 initialiser("w", numbers({1, 2})) + initialiser("zero", Tensor::vector(Ints{0})) +
                 node("If", {"c"}, {"y"}, branches(inner + output("i"), output("w"))) +
                 node("Relu", {"x"}, {"late"}) + output("y")));
  const auto result = [&](bool c, bool d) {
    return evaluate(graph, std::vector{numbers({-5, 5}), Tensor::scalar(c), Tensor::scalar(d)})[0];
  };
  EXPECT_TRUE(close(result(true, true), numbers({1, 7}), 0));
  EXPECT_TRUE(close(result(true, false), numbers({-5, 5}).reshaped({1, 2}), 0));
  EXPECT_TRUE(close(result(false, true), numbers({1, 2}), 0));
}

TEST_F(OnnxReader, RepairsAndReportsAMislabelledCast) {
  const Tensor w = numbers({0.1F, 1000.3F});
  const std::string graph =
      input("x", halves({2})) + initialiser("w", w.cast(DType::kFloat16)) +
      node("Cast", {"x"}, {"widened"}, cast_to(DType::kFloat32)) +
      bytes(field::graph::kValueInfo, onnx::encode::value_info("widened", halves({2}))) +
      node("Add", {"widened", "w"}, {"y"}) + output("y", halves({2}));
  const Tensor y = run(model(graph), {numbers({1, 2}).cast(DType::kFloat16)});
  EXPECT_EQ(y.dtype(), DType::kFloat16);
  EXPECT_TRUE(close(y.cast(DType::kFloat32), numbers({1.1F, 1002.3F}), 1e-3));
  EXPECT_THAT(warnings_, ElementsAre(AllOf(HasSubstr("Cast 'widened'"), HasSubstr("repaired"))));
}

TEST_F(OnnxReader, DoesNotOverflowInAFloat16LayerNorm) {
  const auto half = [](const std::vector<float>& values) {
    return numbers(values).cast(DType::kFloat16);
  };
  const std::string ports = input("x", halves({2})) + output("y", halves({2}));
  const std::string whole =
      initialiser("scale", half({1, 1})) + node("LayerNormalization", {"x", "scale"}, {"y"});
  const std::string spelled =
      initialiser("two", half({2})) + initialiser("epsilon", half({1e-5F})) +
      node("ReduceMean", {"x"}, {"mean"}) + node("Sub", {"x", "mean"}, {"centred"}) +
      node("Pow", {"centred", "two"}, {"squares"}) + node("ReduceMean", {"squares"}, {"variance"}) +
      node("Add", {"variance", "epsilon"}, {"sum"}) + node("Sqrt", {"sum"}, {"deviation"}) +
      node("Div", {"centred", "deviation"}, {"y"});
  for (const std::string& nodes : {whole, spelled}) {
    EXPECT_TRUE(close(run(model(ports + nodes), {half({-300, 300})}), half({-1, 1}), 1e-3));
  }
}

TEST_F(OnnxReader, DropsInnerCastsToFloat16ButRoundsOutputs) {
  const std::string narrowed =
      input("x", floats({1})) + node("Cast", {"x"}, {"h"}, cast_to(DType::kFloat16));
  const Graph graph =
      load(model(narrowed + node("Relu", {"h"}, {"r"}) +
                 node("Cast", {"r"}, {"y"}, cast_to(DType::kFloat32)) + output("y", floats({1}))));
  EXPECT_EQ(census(graph), (Census{{"Relu", 1}}));
  const Tensor rounded = run(model(narrowed + output("h", halves({1}))), {numbers({2049})});
  EXPECT_EQ(rounded.to_vector<float>()[0], 2048);
  EXPECT_TRUE(warnings_.empty());
}

TEST_F(OnnxReader, FindsExternalDataBesideALinkOrWhereItIsTold) {
  const Tensor w = numbers({1, 2});
  auto data = folder_.write("snapshot/w.bin",
                            "abc" + std::string(reinterpret_cast<const char*>(w.bytes()), 8));
  const auto blob = folder_.write("blobs/0", model(sum_ + initialiser("w", w, {{"w.bin", 3}})));
  std::filesystem::create_symlink(blob, folder_ / "snapshot/model.onnx");
  const std::vector zeros = {numbers({0, 0})};
  EXPECT_TRUE(close(evaluate(OnnxFile(folder_ / "snapshot/model.onnx").graph(), zeros)[0], w, 0));
  EXPECT_THAT([&] { OnnxFile(blob).graph(); }, Fails<ModelError>("must lie beside it"));
  const Graph told = OnnxFile(blob).graph({.find_external = [&](const auto&) { return data; }});
  EXPECT_TRUE(close(evaluate(told, zeros)[0], w, 0));
}

TEST_F(OnnxReader, RefusesExternalDataOutsideTheFolderOrCutOff) {
  const auto located = [&](const std::string& location, uint64_t offset = 0) {
    return model(sum_ + initialiser("w", numbers({1, 2}), {{location, offset}}));
  };
  const std::string absolute = folder_.write("w.bin", std::string(8, '\0'));
  for (const std::string& location : Names{absolute, "../w.bin", "a/../../w.bin"}) {
    expect_refusal(located(location), "outside the model's folder");
  }
  expect_refusal(located("w.bin", 1), "past the end of 'w.bin': it is cut off");
  expect_refusal(located("w.bin", ~uint64_t{0}), "past the end");
  folder_.write("pointer.bin", "version https://git-lfs.github.com/spec/v1\n");
  expect_refusal(located("pointer.bin", 64), "git lfs pull");
}

TEST_F(OnnxReader, RefusesWhatIsNotAWholeModel) {
  expect_refusal("", "it is empty");
  expect_refusal("version https://git-lfs.github.com/spec/v1\noid sha256:1\n", "Git LFS pointer");
  expect_refusal(R"({"model_type": "sam"})", "not an ONNX model");
  expect_refusal("PK\x03\x04", "zip archive");
  const std::string whole = model(sum_ + initialiser("w", numbers({1, 2})));
  for (size_t size = 1; size < whole.size(); ++size)
    expect_refusal(whole.substr(0, size), "cut off");
  EXPECT_THAT([&] { OnnxFile(folder_ / "absent.onnx"); }, Fails<ModelError>("No such file"));
}

TEST_F(OnnxReader, LoadsOrRefusesWhicheverByteIsDamaged) {
  const std::string whole = model(sum_ + initialiser("w", numbers({1, 2})) +
                                      node("Softmax", {"y"}, {"z"}, attribute("axis", int64_t{0})),
                                  11);
  int refusals = 0;
  for (size_t place = 0; place < whole.size(); ++place) {
    for (const int bits : {0x01, 0x12, 0xff}) {
      std::string damaged = whole;
      damaged[place] = static_cast<char>(damaged[place] ^ bits);
      try {
        load(damaged);
      } catch (const ModelError&) {
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, whole.size());
}

TEST_F(OnnxReader, RefusesUnsoundGraphs) {
  const std::string w = initialiser("w", numbers({1, 2}));
  expect_refusal(model(sum_ + node("Relu", {"y"}, {"w"})), "has a cycle");
  expect_refusal(model(sum_), "Add 'y' reads 'w', which nothing defines");
  expect_refusal(model(sum_ + w + output("z")), "nothing defines the output 'z'");
  expect_refusal(model(sum_ + w + node("Relu", {"x"}, {"y"})), "'y' is defined twice");
  expect_refusal(model(sum_ + initialiser("w", numbers({1, 2, 3}))), "do not broadcast");
  expect_refusal(model(sum_ + w + output("y", {DType::kInt64, {2}})), "is declared int64");
  const auto with_field = [&](uint32_t place, int64_t value) {
    return model(sum_ + bytes(field::graph::kInitialiser,
                              onnx::encode::tensor("w", numbers({1, 2})) + number(place, value)));
  };
  expect_refusal(with_field(field::tensor::kDims, 3),
                 "[2, 3], which takes 24 bytes, but it holds 8");
  expect_refusal(with_field(field::tensor::kDims, -1), "negative size");
  expect_refusal(with_field(field::tensor::kDims, int64_t{1} << 60), "too large");
  expect_refusal(with_field(field::tensor::kType, 22), "int4, a type that is not supported");
}

}  // namespace
}  // namespace tapetum::test
