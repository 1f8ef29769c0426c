#include "toolchain/perf.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/resources.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "models/catalog/catalog.h"
#include "toolchain/operator_profile.h"
#include "toolchain/statistics.h"

namespace tapetum {
namespace {

constexpr int kWinmlSchemaVersion = 2;
constexpr int kMostTracedRuns = 5;

/// Milliseconds for each run.
struct Samples {
  std::vector<double> warmup;
  std::vector<double> timed;
};

struct Measurement {
  Samples composite;
  std::vector<Samples> components;
};

void check_count(std::string_view name, int count, int least) {
  if (count >= least && count <= PerfOptions::kMostRuns) return;
  fail<InputError>("{} must be from {} to {}, not {}", name, least, PerfOptions::kMostRuns, count);
}

void check(const PerfOptions& options) {
  check_count("iterations", options.iterations, 1);
  check_count("warmup", options.warmup, 0);
  if (options.duration && !(std::isfinite(*options.duration) && *options.duration > 0)) {
    fail<InputError>("duration must be more than 0 seconds, not {}", *options.duration);
  }
}

std::vector<Component> choose(std::vector<Component> components, const std::string& role) {
  if (role.empty()) return components;
  std::vector<std::string> roles;
  for (const Component& component : components) {
    if (component.role == role) return {component};
    roles.push_back(component.role);
  }
  fail<InputError>("the model has no component {}; it has {}", quote(role), join(roles));
}

Measurement measure(const std::vector<Component>& components, const PerfOptions& options,
                    const Cancellation* cancellation) {
  Measurement result{.components = std::vector<Samples>(components.size())};
  const auto run_once = [&](std::vector<double> Samples::*phase) {
    throw_if_cancelled(cancellation);
    double total = 0;
    for (size_t i = 0; i < components.size(); ++i) {
      const Stopwatch stopwatch;
      components[i].session.run(components[i].sample_inputs, {.cancellation = cancellation});
      total += (result.components[i].*phase).emplace_back(stopwatch.elapsed_ms());
    }
    (result.composite.*phase).push_back(total);
  };
  for (int run = 0; run < options.warmup; ++run) run_once(&Samples::warmup);

  const Stopwatch stopwatch;
  const int most_runs = options.duration ? PerfOptions::kMostRuns : options.iterations;
  for (int run = 0; run < most_runs; ++run) {
    run_once(&Samples::timed);
    if (options.duration && stopwatch.elapsed_ms() >= *options.duration * 1000) break;
  }
  return result;
}

Json trace_operators(const Component& component, int runs, const Cancellation* cancellation) {
  Trace trace;
  for (int run = 0; run < runs; ++run) {
    component.session.run(component.sample_inputs, {.cancellation = cancellation, .trace = &trace});
  }
  return profile_operators(trace, runs);
}

void add_timings(Json& report, const Samples& samples) {
  const Statistics timed = summarise(samples.timed);
  report["latency_ms"] = {{"mean", rounded(timed.mean)},
                          {"min", rounded(timed.min)},
                          {"max", rounded(timed.max)},
                          {"p50", rounded(timed.p50)},
                          {"p90", rounded(timed.p90)},
                          {"p95", rounded(timed.p95)},
                          {"p99", rounded(timed.p99)},
                          {"std", rounded(timed.deviation)},
                          {"warmup_mean", rounded(summarise(samples.warmup).mean)}};
  const double rate = rounded(1000 / timed.mean);
  report["throughput"] = {{"samples_per_sec", rate}, {"batches_per_sec", rate}};
  Json& raw = report["raw_samples_ms"];
  for (const double sample : samples.timed) raw.push_back(rounded(sample));
}

/// What goes into `first`, and what comes out of `last`.
Json describe_ports(const Component& first, const Component& last) {
  Json info;
  for (size_t i = 0; i < first.sample_inputs.size(); ++i) {
    info["input_names"].push_back(first.session.inputs()[i].name);
    info["input_shapes"].push_back(first.sample_inputs[i].shape());
    info["input_types"].push_back(name_of(first.sample_inputs[i].dtype()));
  }
  for (const Port& port : last.session.outputs()) {
    info["output_names"].push_back(port.name);
    Json shape = Json::array();
    for (const Dim& dim : port.info.shape) {
      shape.push_back(dim.is_number() ? Json(dim.number()) : Json(dim.text()));
    }
    info["output_shapes"].push_back(std::move(shape));
  }
  return info;
}

Json describe_setting(const ModelIdentity& identity, const Placement& placement) {
  return {{"schema_version", kWinmlSchemaVersion},
          {"model", identity.name},
          {"revision", identity.revision.empty() ? Json() : Json(identity.revision)},
          {"precision", name_of(identity.precision)},
          {"isa", placement.isa},
          {"threads", placement.threads},
          {"benchmark_info",
           {{"model_id", identity.name},
            {"device", placement.device},
            {"ep", placement.provider},
            {"precision", name_of(identity.precision)},
            {"batch_size", 1}}}};
}

}  // namespace

Json measure_performance(const ModelOptions& model, const PerfOptions& options) {
  check(options);
  const Stopwatch loading;
  std::unique_ptr<Model> loaded = load_model(model);
  const double load_ms = loading.elapsed_ms();
  const std::vector<Component> components = choose(loaded->components(), options.component);
  Json report = describe_setting(loaded->identity(), components.front().session.placement());
  loaded.reset();  // Frees the components that are not timed.

  const Cancellation* cancellation = model.observer.cancellation;
  const Measurement measurement = measure(components, options, cancellation);
  const auto iterations = static_cast<int>(measurement.composite.timed.size());
  report["benchmark_info"].update({{"iterations", iterations},
                                   {"warmup", options.warmup},
                                   {"random_weights", model.random_weights}});
  report["model_info"] = describe_ports(components.front(), components.back());
  report["load_ms"] = rounded(load_ms);
  add_timings(report, measurement.composite);
  for (size_t i = 0; i < components.size(); ++i) {
    Json& part = report["components"][components[i].role];
    part["model_info"] = describe_ports(components[i], components[i]);
    add_timings(part, measurement.components[i]);
    if (options.op_tracing) {
      part["operators"] =
          trace_operators(components[i], std::min(iterations, kMostTracedRuns), cancellation);
    }
  }
  report["peak_rss_mib"] = rounded(static_cast<double>(peak_resident_bytes()) / (1 << 20));
  return report;
}

}  // namespace tapetum
