#include "backends/tenstorrent/backend.h"

#include <algorithm>
#include <set>

#include "backends/tenstorrent/flops.h"
#include "backends/tenstorrent/program.h"
#include "compiler/optimise.h"
#include "compiler/patterns.h"

namespace tapetum::tenstorrent {
namespace {

/// Lets the back end know of a program, for its warm-up, without keeping it alive.
class SharedProgram final : public Program {
 public:
  explicit SharedProgram(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs, const Workers& workers,
                          Trace* trace) const override {
    return program_->run(inputs, workers, trace);
  }

 private:
  std::shared_ptr<const Program> program_;
};

/// Each symbol is taken as 1 where there is no sample.
std::vector<Shape> typical_shapes(const Graph& graph, std::span<const Tensor> samples) {
  if (samples.size() == graph.inputs.size()) return shapes_of(samples);
  std::vector<Shape> shapes;
  for (const Value& input : graph.inputs) {
    Shape& shape = shapes.emplace_back();
    for (const Dim& dim : input.shape()) shape.push_back(dim.is_number() ? dim.number() : 1);
  }
  return shapes;
}

NodeTreatment treatment_of(const Value& value, const Place& place) {
  NodeTreatment node{std::string(value.node().operation.op->name), node_name(value),
                     Treatment::kHost, place.reason};
  if (place.on_card() && is_reshaping(value)) {
    node.treatment = Treatment::kFolded;
    node.reason = "its reader takes the shape that it needs";
  } else if (place.on_card()) {
    node.treatment = Treatment::kDevice;
    node.reason = "TT-NN runs it on the card";
  }
  return node;
}

class TenstorrentBackend final : public Backend {
 public:
  explicit TenstorrentBackend(std::shared_ptr<const Driver> driver) : driver_(std::move(driver)) {}

  std::string name() const override { return std::string(kDevice); }
  std::vector<Route> routes() const override { return {{name(), "ttnn"}}; }

  std::string obstacle(const Route& /*route*/) const override {
    if (driver_) return driver_->obstacle();
    return "TT-NN runs only from Python: pip install 'tapetum[tenstorrent]', and use that package "
           "or its own tapetum command";
  }

  Placement place(const Route& route, const SessionOptions& options) const override {
    card_options(options);
    const bool narrow =
        options.precision == Precision::kBf16 || options.precision == Precision::kInt8;
    return {route.device,
            route.provider,
            narrow ? options.precision : Precision::kFp32,
            "blackhole",
            Workers(options.threads).threads(),
            true};
  }

  Precision fastest_precision(const Route& /*route*/, Precision narrowest) const override {
    return narrowest;
  }

  Graph prepare(Graph graph) const override { return optimise(std::move(graph)); }

  std::unique_ptr<Program> compile(Graph graph, const Placement& placement,
                                   const SessionOptions& options) const override {
    const auto program =
        std::make_shared<CardProgram>(std::move(graph), driver_->open(options), placement, options);
    const std::lock_guard lock(mutex_);
    std::erase_if(cold_, [](const auto& known) { return known.expired(); });
    if (card_options(options).at("warmup") != "none") cold_.push_back(program);
    return std::make_unique<SharedProgram>(program);
  }

  void warm_up(const Cancellation* cancellation) const override {
    std::vector<std::shared_ptr<const CardProgram>> programs;
    std::unique_lock lock(mutex_);
    for (const auto& known : cold_) {
      if (const auto program = known.lock()) programs.push_back(program);
    }
    lock.unlock();
    int done = 0;
    int total = 0;
    std::set<Card*> cards;
    for (const auto& program : programs) total += static_cast<int>(program->whole_buckets().size());
    for (const auto& program : programs) {
      cards.insert(&program->card());
      for (const std::string& bucket : program->whole_buckets()) {
        throw_if_cancelled(cancellation);
        program->rehearse(bucket);
        program->card().report(bucket, ++done, total);
      }
    }
    // Last, since whatever is allocated after a capture spoils the trace.
    for (Card* card : cards) card->capture();
    lock.lock();
    std::erase_if(cold_, [&](const auto& known) {
      return std::count(programs.begin(), programs.end(), known.lock()) > 0;
    });
  }

  std::string describe_device(const SessionOptions& options) const override {
    return driver_->open(options)->describe();
  }

  Explanation explain(const Graph& graph, const Route& /*route*/,
                      std::span<const Tensor> sample_inputs) const override {
    const std::vector<Shape> shapes = typical_shapes(graph, sample_inputs);
    const Graph fixed = specialise(graph, shapes);
    const Sizing sizing(fixed, fixed.nodes(), shapes);
    const Partition partition(fixed, sizing, policy_for(Precision::kBf16), {});
    Explanation explanation;
    std::set<const Node*> seen;
    for (const Value& value : partition.values()) {
      if (!seen.insert(&value.node()).second) continue;
      const Place& place = partition.place(value);
      explanation.nodes.push_back(treatment_of(value, place));
      (place.on_card() ? explanation.device_flops : explanation.host_flops) +=
          flops_of(value, sizing);
    }
    return explanation;
  }

 private:
  std::shared_ptr<const Driver> driver_;
  mutable std::mutex mutex_;
  /// The programs that no warm-up has seen.
  mutable std::vector<std::weak_ptr<const CardProgram>> cold_;
};

}  // namespace

std::shared_ptr<const Backend> make_backend(std::shared_ptr<const Driver> driver) {
  return std::make_shared<TenstorrentBackend>(std::move(driver));
}

}  // namespace tapetum::tenstorrent
