#include "backends/onnxruntime/backend.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "backends/onnxruntime/engine.h"
#include "backends/onnxruntime/lower.h"
#include "backends/onnxruntime/providers.h"
#include "base/text.h"
#include "compiler/rewrite.h"

namespace tapetum::ort {
namespace {

Precision settle_precision(const Route& route, Precision asked) {
  const std::vector<Precision> offered = precisions_of(route);
  if (std::count(offered.begin(), offered.end(), asked) > 0) return asked;
  // As on our CPU, fp16 otherwise only says how the weights are stored.
  if (asked == Precision::kAuto || asked == Precision::kFp16) return offered.front();
  std::vector<std::string> names;
  names.reserve(offered.size());
  for (const Precision precision : offered) names.emplace_back(name_of(precision));
  fail<InputError>("{} on the {} cannot compute in {}; use {}", route.provider, route.device,
                   name_of(asked), join(names, " or "));
}

class OnnxRuntimeBackend final : public Backend {
 public:
  std::string name() const override { return "onnxruntime"; }
  std::vector<Route> routes() const override { return provider_routes(); }

  /// Only success is remembered, so that a notebook can install what is missing and try again.
  std::string obstacle(const Route& route) const override {
    const std::lock_guard lock(mutex_);
    if (std::count(working_.begin(), working_.end(), route) > 0) return "";
    std::string found = probe(route);
    if (found.empty()) working_.push_back(route);
    return found;
  }

  Placement place(const Route& route, const SessionOptions& options) const override {
    return {.device = route.device,
            .provider = route.provider,
            .precision = settle_precision(route, options.precision),
            .isa = name(),
            .threads = Workers(options.threads).threads(),
            .prefers_fixed_shapes = compiles_each_shape(route)};
  }

  /// No model has been through its accuracy gate in a provider's narrower precisions.
  Precision fastest_precision(const Route& route, Precision /*narrowest*/) const override {
    return precisions_of(route).front();
  }

  /// Only constants are folded: our other rewrites would hide the patterns that providers look for.
  Graph prepare(Graph graph) const override { return rewrite(std::move(graph), {}); }

  std::unique_ptr<Program> compile(Graph graph, const Placement& placement,
                                   const SessionOptions& options) const override {
    const Setup setup{{placement.device, placement.provider},
                      placement.precision,
                      placement.threads,
                      options.device_options};
    try {
      return ort::compile(lower(graph), setup, options.resident_outputs).program;
    } catch (const ModelError& error) {
      fail<ModelError>("cannot load the model on {}: {}", placement.provider, error.what());
    }
  }

  Explanation explain(const Graph& graph, const Route& route,
                      std::span<const Tensor> /*sample_inputs*/) const override {
    const Graph standard = lower(graph);
    const bool can_ask = obstacle(route).empty();
    std::set<std::string> declined;
    if (can_ask) {
      const Setup setup{route, precisions_of(route).front(), Workers().threads()};
      for (std::string& node : ort::compile(standard, setup, {}).declined) {
        declined.insert(std::move(node));
      }
    }
    Explanation explanation;
    for (const Value& value : graph.nodes()) {
      if (value.is("Input") || value.is("Constant")) continue;
      const Operation& operation = value.node().operation;
      NodeTreatment node{std::string(operation.op->name), operation.name, Treatment::kDevice};
      node.reason =
          node.op.find('.') != std::string::npos ? "lowered to standard ONNX" : "standard ONNX";
      node.reason += can_ask ? ", which the provider takes"
                             : "; what the provider declines will run on the CPU";
      if (declined.contains(node.name)) {
        node.treatment = Treatment::kHost;
        node.reason = "the provider leaves it to ONNX Runtime's CPU code";
      }
      explanation.nodes.push_back(std::move(node));
    }
    return explanation;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::vector<Route> working_;
};

}  // namespace

std::shared_ptr<const Backend> make_backend() { return std::make_shared<OnnxRuntimeBackend>(); }

}  // namespace tapetum::ort
