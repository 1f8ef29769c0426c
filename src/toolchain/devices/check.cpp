#include "toolchain/devices/check.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/limits.h"
#include "base/stopwatch.h"
#include "toolchain/devices/ranked.h"
#include "toolchain/graph_model.h"
#include "toolchain/perf_subject.h"
#include "toolchain/similarity.h"
#include "toolchain/statistics.h"

namespace tapetum {
namespace {

/// Sums in another order leave fp32 far above this.
constexpr double kLeastExactDb = 60;
/// An error of a tenth, which is a correlation of 0.995.
constexpr double kLeastNarrowDb = 20;

struct NetworkResult {
  std::string role;
  std::vector<Port> ports;
  std::vector<Tensor> outputs;
  std::vector<bool> resident;
  double median_ms = 0;
};

struct Side {
  ModelIdentity identity;
  Placement placement;
  std::vector<NetworkResult> networks;
};

NetworkResult run_network(const Component& component, int iterations, const RunOptions& options) {
  NetworkResult result{component.role, component.session.outputs()};
  for (const Tensor& output : component.session.run(component.sample_inputs, options)) {
    result.resident.push_back(output.device_memory() != nullptr);
    result.outputs.push_back(output.clone());
  }
  std::vector<double> times;
  for (int run = 0; run < iterations; ++run) {
    const Stopwatch stopwatch;
    const std::vector<Tensor> outputs = component.session.run(component.sample_inputs, options);
    // A GPU may still be at work until something is read back, so the least that can be is.
    const auto smallest =
        std::min_element(outputs.begin(), outputs.end(), [](const Tensor& a, const Tensor& b) {
          return std::pair(a.device_memory() != nullptr, a.count()) <
                 std::pair(b.device_memory() != nullptr, b.count());
        });
    if (smallest != outputs.end()) smallest->bytes();
    times.push_back(stopwatch.elapsed_ms());
  }
  result.median_ms = summarise(times).p50;
  return result;
}

/// The model is freed on return, so that the two sides are never in memory together.
Side run_side(const ModelOptions& model, int iterations) {
  const PerfSubject subject = load_subject(model, {});
  Side side{subject.identity, subject.components.front().session.placement()};
  for (const Component& component : subject.components) {
    side.networks.push_back(
        run_network(component, iterations, {.cancellation = model.observer.cancellation}));
  }
  return side;
}

/// Pearson's; NaN where either does not vary.
double correlation(const Tensor& one, const Tensor& other) {
  const std::vector<float> a = one.to_vector<float>();
  const std::vector<float> b = other.to_vector<float>();
  const double a_mean = std::accumulate(a.begin(), a.end(), 0.0) / static_cast<double>(a.size());
  const double b_mean = std::accumulate(b.begin(), b.end(), 0.0) / static_cast<double>(b.size());
  double both = 0;
  double a_spread = 0;
  double b_spread = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    both += (a[i] - a_mean) * (b[i] - b_mean);
    a_spread += (a[i] - a_mean) * (a[i] - a_mean);
    b_spread += (b[i] - b_mean) * (b[i] - b_mean);
  }
  return both / std::sqrt(a_spread * b_spread);
}

Json judge_network(const NetworkResult& ours, const NetworkResult& reference, double least_db) {
  Json outputs = Json::object();
  bool agrees = true;
  for (size_t i = 0; i < ours.outputs.size(); ++i) {
    const Tensor& expected = reference.outputs.at(i);
    const bool comparable = ours.outputs[i].shape() == expected.shape();
    const Similarity measured = comparable ? similarity(ours.outputs[i], expected)
                                           : Similarity{-INFINITY, -INFINITY, 0, NAN, NAN};
    Json& output = outputs[ours.ports[i].name] = to_json(measured);
    output["pcc"] = comparable ? correlation(ours.outputs[i], expected) : NAN;
    output["agrees"] = measured.sqnr_db >= least_db;
    output["stays_on_device"] = static_cast<bool>(ours.resident[i]);
    agrees = agrees && measured.sqnr_db >= least_db;
  }
  return {{"agrees", agrees},
          {"latency_ms", rounded(ours.median_ms)},
          {"reference_latency_ms", rounded(reference.median_ms)},
          {"outputs", outputs}};
}

}  // namespace

Json check_device(const ModelOptions& model, const CheckOptions& options) {
  if (options.iterations < 0 || options.iterations > kMostTimedRuns) {
    fail<InputError>("iterations must be from 0 to {}, not {}", kMostTimedRuns, options.iterations);
  }
  ModelOptions on_cpu = model;
  on_cpu.session = {
      .device = "cpu", .precision = Precision::kFp32, .threads = model.session.threads};
  Side ours = run_side(model, options.iterations);
  Side reference = run_side(on_cpu, options.iterations);

  // Only the CPU and ONNX Runtime's providers can mean IEEE arithmetic by their most accurate.
  const bool exact =
      ours.placement.precision == Precision::kFp32 && ours.placement.device != "tenstorrent";
  const double least_db = exact ? kLeastExactDb : kLeastNarrowDb;
  Json report = describe_origin(model, ours.identity, ours.placement);
  report.update({{"random_weights", model.random_weights},
                 {"threads", ours.placement.threads},
                 {"iterations", options.iterations},
                 {"least_sqnr_db", least_db},
                 {"agrees", true}});
  for (size_t i = 0; i < ours.networks.size(); ++i) {
    const bool paired =
        !exact && pair_ranked(ours.networks[i].outputs, reference.networks.at(i).outputs);
    Json verdict = judge_network(ours.networks[i], reference.networks.at(i), least_db);
    if (paired) verdict["paired_share"] = kPairedShare;
    if (verdict["agrees"] == false) report["agrees"] = false;
    report["components"][ours.networks[i].role] = verdict;
  }
  return report;
}

}  // namespace tapetum
