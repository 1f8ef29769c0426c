#include "formats/onnx/reader.h"

#include <algorithm>
#include <set>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/onnx/import.h"
#include "formats/onnx/order.h"
#include "formats/onnx/upgrade.h"

namespace tapetum {
namespace {

OnnxPort port_of(const onnx::ValueInfoProto& value) {
  OnnxPort port{std::string(value.name), {}, value.shape.has_value()};
  if (const auto dtype = onnx::dtype_of(value.type)) {
    port.info =
        value.shape ? TensorInfo(*dtype, *value.shape) : TensorInfo::of_unknown_rank(*dtype);
  }
  return port;
}

class Summariser {
 public:
  explicit Summariser(const onnx::Model& model) : model_(model) {}

  OnnxSummary summarise() && {
    summary_.ir_version = model_.ir_version;
    summary_.producer = model_.producer;
    summary_.opsets = model_.opsets;
    for (const auto& input : free_inputs(model_.graph)) summary_.inputs.push_back(port_of(input));
    for (const auto& output : model_.graph.outputs) summary_.outputs.push_back(port_of(output));
    visit(model_.graph, 0);
    summary_.external_files.assign(files_.begin(), files_.end());
    const std::vector<std::string> supported = onnx_operators();
    for (const auto& entry : summary_.operator_counts) {
      if (!std::binary_search(supported.begin(), supported.end(), entry.first)) {
        summary_.unsupported_operators.push_back(entry.first);
      }
    }
    return std::move(summary_);
  }

 private:
  void visit(const onnx::GraphProto& graph, int depth) {
    if (depth > kDeepestOnnxNesting) {
      fail<ModelError>(
          "a function calls itself, or calls and branches are nested more than {} deep",
          kDeepestOnnxNesting);
    }
    for (const onnx::TensorProto& tensor : graph.initialisers) {
      OnnxWeights& weights = summary_.initialisers[onnx::type_name(tensor.type)];
      const int64_t count = element_count(tensor.shape);
      ++weights.tensors;
      weights.elements = (Dim(weights.elements) + count).number();
      weights.bytes =
          (Dim(weights.bytes) + ceil_div(count * onnx::type_bits(tensor.type), 8)).number();
      note_file(tensor);
    }
    for (const onnx::NodeProto* node : onnx::sorted_nodes(graph)) visit(*node, depth);
  }

  void visit(const onnx::NodeProto& node, int depth) {
    if (++visited_ > kMostOnnxNodes) fail<ModelError>("it has more than {} nodes", kMostOnnxNodes);
    const onnx::FunctionProto* function = model_.function_of(node);
    unfolded_ += prefix_ + (function != nullptr ? function->byte_size : 0);
    if (unfolded_ > model_.file->bytes().size() + kMostUnfoldedOnnxBytes) {
      fail<ModelError>("its functions unfold to more than {}",
                       format_bytes(kMostUnfoldedOnnxBytes));
    }
    if (function != nullptr) {
      prefix_ += node.name.size();
      visit(function->body, depth + 1);
      prefix_ -= node.name.size();
      visit_attributes(function->defaults, depth, true);
    } else {
      summary_.nodes.push_back({node.op, std::string(node.name)});
      ++summary_.operator_counts[node.op];
    }
    visit_attributes(node.attributes, depth, function != nullptr);
  }

  void visit_attributes(const std::vector<onnx::AttributeProto>& attributes, int depth,
                        bool of_function) {
    for (const onnx::AttributeProto& attribute : attributes) {
      if (attribute.tensor) note_file(*attribute.tensor);
      if (!attribute.graph) continue;
      if (of_function) throw ModelError("it hands a graph to a function, which is not supported");
      visit(*attribute.graph, depth + 1);
    }
  }

  void note_file(const onnx::TensorProto& tensor) {
    if (tensor.external) files_.insert(tensor.external->location);
  }

  const onnx::Model& model_;
  OnnxSummary summary_;
  std::set<std::string> files_;
  size_t visited_ = 0;
  uint64_t unfolded_ = 0;
  /// The length of the callers' names, which will lead each node's own.
  size_t prefix_ = 0;
};

void check_support(const OnnxSummary& summary, const Observer& observer) {
  if (!summary.unsupported_operators.empty()) {
    fail<ModelError>(
        "it uses operators that are not supported: {}; `tapetum sys --json` lists those that are",
        printable(join(summary.unsupported_operators)));
  }
  const auto opset = summary.opsets.find("");
  if (opset != summary.opsets.end() && opset->second > onnx::kNewestOpset) {
    observer.warn(fmt::format("opset {} is newer than Tapetum, and is read as opset {}",
                              opset->second, onnx::kNewestOpset));
  }
}

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view reason) {
  fail<ModelError>("cannot load {}: {}", quote(path.native()), reason);
}

}  // namespace

OnnxFile::OnnxFile(const std::filesystem::path& path) : path_(path) {
  try {
    model_ = std::make_shared<onnx::Model>(std::make_shared<MappedFile>(path));
    summary_ = std::make_shared<OnnxSummary>(Summariser(*model_).summarise());
  } catch (const InputError& error) {
    throw ModelError(error.what());
  } catch (const ModelError& error) {
    refuse(path, error.what());
  }
}

Graph OnnxFile::graph(const OnnxImportOptions& options) const {
  const auto beside = [&](const std::string& location) { return path_.parent_path() / location; };
  onnx::TensorReader tensors(*model_, options.find_external ? options.find_external : beside);
  try {
    check_support(*summary_, options.observer);
    return onnx::import_graph(*model_, tensors, options.observer);
  } catch (const ModelError& error) {
    refuse(path_, error.what());
  } catch (const std::bad_alloc&) {
    refuse(path_, "there is not enough memory");
  }
}

std::vector<std::string> onnx_operators() {
  std::vector<std::string> names = onnx::retired_operators();
  std::erase_if(names, [](const auto& name) { return !find_operator(onnx::successor_of(name)); });
  names.insert(names.end(), {"Constant", "If"});
  for (const Operator& op : all_operators()) {
    if (!op.name.starts_with("tapetum.")) names.emplace_back(op.name);
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace tapetum
