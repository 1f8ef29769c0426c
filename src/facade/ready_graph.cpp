#include "facade/ready_graph.h"

#include <nlohmann/json.hpp>

#include "formats/onnx/reader.h"
#include "toolchain/graph_inputs.h"
#include "toolchain/graph_model.h"

namespace tapetum {
namespace {

/// A size is a number, a name, or null where it has none; a shape is null if its rank is unknown.
Json ports_json(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const auto& [name, info] : ports) {
    Json shape = Json::array();
    for (const Dim& dim : info.shape) {
      shape.push_back(dim.is_number()  ? Json(dim.number())
                      : dim.is_named() ? Json(dim.text())
                                       : Json());
    }
    list.push_back({{"name", name},
                    {"dtype", name_of(info.dtype)},
                    {"shape", info.has_rank ? shape : Json()}});
  }
  return list;
}

}  // namespace

ReadyGraph::ReadyGraph(const LoadRequest& request) {
  if (request.model_id.empty()) fail<InputError>("model_id must name a .onnx file");
  ModelOptions options = resolve_request(request, nullptr);
  if (!request.weights_dir.empty()) {
    options.model = std::filesystem::path(options.model) / request.model_id;
  }
  if (options.session.precision == Precision::kAuto) options.session.precision = Precision::kFp32;
  const GraphLocation location = locate_graph(options);
  session_.emplace(OnnxFile(location.path).graph({location.fetch, options.observer}),
                   options.session);
  introduce(
      options, {options.model, "", session_->placement().precision}, location.path,
      {{"inputs", ports_json(session_->inputs())}, {"outputs", ports_json(session_->outputs())}});
}

std::vector<NamedTensor> ReadyGraph::run(std::vector<NamedTensor> inputs,
                                         const Cancellation* cancellation) const {
  std::vector<Tensor> results =
      session_->run(match_inputs(std::move(inputs), session_->inputs(), "inputs"),
                    {.cancellation = cancellation});
  std::vector<NamedTensor> outputs;
  outputs.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    outputs.push_back({session_->outputs()[i].name, std::move(results[i])});
  }
  return outputs;
}

void ReadyGraph::rehearse(const Cancellation* cancellation) const {
  std::vector<Tensor> zeros;
  for (const auto& [name, info] : session_->inputs()) {
    const std::optional<Shape> shape = to_shape(info.shape);
    // A plan is for one set of sizes, and only the caller knows the free ones.
    if (!shape) return;
    zeros.push_back(Tensor::zeros(info.dtype, *shape));
  }
  try {
    session_->run(zeros, {.cancellation = cancellation});
  } catch (const InferenceError&) {
    // Zeros do not suit every graph, and real inputs still may.
  }
}

}  // namespace tapetum
