#include "formats/onnx/files.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/writer.h"
#include "fuzz/onnx_mutator.h"
#include "fuzz/target.h"
#include "graph/builder.h"

namespace tapetum::fuzz::onnx {
namespace {

using namespace test::proto;

/// Loading also applies every shape rule, and runs the references on small constants.
bool read(std::string_view bytes) {
  std::string path = file_with(bytes);
  // The file is its own sidecar, so that no input can name another.
  const OnnxImportOptions options{[&](const std::string&) { return path; },
                                  {.on_warning = expect_printable}};
  return accepts<ModelError>([&] {
    for (const Value& value : OnnxFile(path).graph(options).nodes()) {
      if (value.tensor()) touch(value.tensor());
    }
  });
}

Tensor ones(const Shape& shape) {
  return Tensor::from(shape, std::vector<float>(element_count(shape), 1));
}

/// One node on constants, of which an absent one is left out.
std::string lone_node(const std::string& op, const std::vector<Tensor>& operands,
                      const std::string& attributes = "", int64_t opset = 21) {
  std::string graph;
  Names names;
  for (const Tensor& operand : operands) {
    names.emplace_back(operand ? 1 : 0, static_cast<char>('a' + names.size()));
    if (operand) graph += initialiser(names.back(), operand);
  }
  return model(graph + node(op, names, {"y"}, attributes) + output("y"), opset);
}

/// For each operator, the first of a few usual calls that it takes.
Strings plain_calls() {
  const Tensor image = ones({1, 2, 2, 2});
  const Tensor matrix = ones({2, 2});
  const Tensor pair = ones({2});
  const Tensor list = Tensor::vector(Ints{1, 1});
  const Tensor flags = matrix.cast(DType::kBool);
  const Tensor one = Tensor::scalar(1.0F);
  const std::vector<std::vector<Tensor>> calls = {{image},
                                                  {image, image},
                                                  {matrix, matrix},
                                                  {matrix, list},
                                                  {image, pair, pair},
                                                  {flags, flags},
                                                  {list},
                                                  {list, list},
                                                  {matrix, Tensor::vector(Ints{1})},
                                                  {matrix, list, list},
                                                  {pair, list, pair},
                                                  {flags, matrix, matrix},
                                                  {image, image, image},
                                                  {one, one, one},
                                                  {matrix, one},
                                                  {image, pair, pair, pair, pair}};
  Strings files;
  for (const std::string& op : onnx_operators()) {
    for (const std::vector<Tensor>& operands : calls) {
      std::string file = lone_node(op, operands);
      if (!read(file)) continue;
      files.push_back(std::move(file));
      break;
    }
  }
  return files;
}

std::string exported_network() {
  const Value x = Value::input("x", DType::kFloat32, {Dim::symbol("batch"), 1, 4, 4});
  const Value pooled =
      op::max_pool2d(op::conv2d(x, Value::constant(ones({2, 1, 3, 3})), {}, 1, 1), {2, 2}, {2, 2});
  const Value tokens =
      op::reshape(op::interpolate(pooled, {3, 4}, op::Interpolation::kLinear), {0, -1, 4});
  const Graph graph{{x}, {{"y", op::attention(tokens, tokens, tokens, {.heads = 2})}}};
  return written_by([&](const std::string& path) { write_onnx(graph, path); });
}

Strings seeds() {
  const Tensor image = ones({1, 1, 4, 4});
  const std::string window =
      attribute("kernel_shape", Ints{2, 2}) + attribute("strides", Ints{2, 1});
  const std::string x = input("x", {DType::kFloat16, {Dim::symbol("n"), 2}});
  const std::string function =
      bytes(field::function::kName, "F") + bytes(field::function::kDomain, "d") +
      bytes(field::function::kInput, "a") + bytes(field::function::kOutput, "b") +
      node("Relu", {"a"}, {"b"}, "", field::function::kNode);
  Strings files = {
      exported_network(),
      lone_node("MaxPool", {image}, window + attribute("pads", Ints{1, 0, 0, 1})),
      lone_node("AveragePool", {image}, window + attribute("auto_pad", "SAME_UPPER")),
      lone_node("Resize", {image, {}, ones({4})}, attribute("mode", "cubic")),
      lone_node("Resize", {image, {}, {}, Tensor::vector(Ints{1, 1, 3, 5})}),
      lone_node("Pad", {ones({2})}, attribute("pads", Ints{1, 2}), 10),
      lone_node("Einsum", {ones({2, 2}), ones({2})}, attribute("equation", "...j,j->...")),
      lone_node("Concat", {image, image}, attribute("axis", int64_t{1})),
      lone_node("Cast", {image}, attribute("to", int64_t{7})),
      lone_node("SpaceToDepth", {image}, attribute("blocksize", int64_t{2})),
      lone_node("Constant", {}, attribute("value", Tensor::scalar(int8_t{3}))),
      model(x + input("c", {DType::kBool, {}}) +
            node("If", {"c"}, {"y"},
                 branches(node("Neg", {"x"}, {"t"}) + output("t"),
                          node("Abs", {"x"}, {"e"}) + output("e"))) +
            output("y")),
      model(x + node("F", {"x"}, {"y"}, domain("d")) + output("y")) +
          bytes(field::model::kFunction, function),
      model(initialiser("w", ones({2}), tapetum::onnx::ExternalData{"w.data", 1, 8}) +
            output("w"))};
  for (std::string& file : plain_calls()) files.push_back(std::move(file));
  return files;
}

const Registration registration({"onnx", read, seeds, words_in("ai.onnx tapetum"), mutate_onnx});

}  // namespace
}  // namespace tapetum::fuzz::onnx
