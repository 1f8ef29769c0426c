#include "toolchain/perf.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/limits.h"
#include "base/resources.h"
#include "base/stopwatch.h"
#include "media/decode.h"
#include "toolchain/perf_subject.h"
#include "toolchain/statistics.h"

namespace tapetum {
namespace {

std::vector<Tensor> inputs_for(const Component& component, const PerfOptions& options) {
  std::vector<Tensor> inputs = component.sample_inputs;
  if (options.fresh_inputs) {
    for (Tensor& input : inputs) input = input.clone();
  }
  return inputs;
}

void run_as_in_a_call(const Component& component, std::span<const Tensor> inputs,
                      const RunOptions& options) {
  for (int run = 0; run < component.runs_per_call; ++run) component.session.run(inputs, options);
}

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
  if (count >= least && count <= kMostTimedRuns) return;
  fail<InputError>("{} must be from {} to {}, not {}", name, least, kMostTimedRuns, count);
}

void check(const PerfOptions& options) {
  check_count("iterations", options.iterations, 1);
  check_count("warmup", options.warmup, 0);
  if (options.top_k) check_count("top-k", *options.top_k, 1);
  if (options.top_k && !options.op_tracing) fail<InputError>("--top-k goes with --op-tracing");
  if (options.duration && !(std::isfinite(*options.duration) && *options.duration > 0)) {
    fail<InputError>("duration must be more than 0 seconds, not {}", *options.duration);
  }
}

Measurement measure(const std::vector<Component>& components, const PerfOptions& options,
                    const Cancellation* cancellation) {
  Measurement result{.components = std::vector<Samples>(components.size())};
  const auto run_once = [&](std::vector<double> Samples::*phase) {
    throw_if_cancelled(cancellation);
    double total = 0;
    for (size_t i = 0; i < components.size(); ++i) {
      const std::vector<Tensor> inputs = inputs_for(components[i], options);
      const Stopwatch stopwatch;
      run_as_in_a_call(components[i], inputs, {.cancellation = cancellation});
      total += (result.components[i].*phase).emplace_back(stopwatch.elapsed_ms());
    }
    (result.composite.*phase).push_back(total);
  };
  for (int run = 0; run < options.warmup; ++run) run_once(&Samples::warmup);

  const Stopwatch stopwatch;
  const int most_runs = options.duration ? kMostTimedRuns : options.iterations;
  for (int run = 0; run < most_runs; ++run) {
    run_once(&Samples::timed);
    if (options.duration && stopwatch.elapsed_ms() >= *options.duration * 1000) break;
  }
  return result;
}

Json trace_operators(const Component& component, const PerfOptions& options, int runs,
                     const Cancellation* cancellation) {
  Trace trace;
  for (int run = 0; run < runs; ++run) {
    run_as_in_a_call(component, inputs_for(component, options),
                     {.cancellation = cancellation, .trace = &trace});
  }
  Json rows = profile_operators(trace, runs, options.op_tracing.value_or(TraceDetail::kBasic));
  if (options.top_k && *options.top_k < std::ssize(rows))
    rows.erase(rows.begin() + *options.top_k, rows.end());
  return rows;
}

void add_timings(Json& report, const Samples& samples, int64_t batch_size) {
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
  const double rate = 1000 / timed.mean;
  report["throughput"] = {{"samples_per_sec", rounded(rate * static_cast<double>(batch_size))},
                          {"batches_per_sec", rounded(rate)}};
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

Json describe_setting(const PerfSubject& subject, const Placement& placement) {
  const ModelIdentity& identity = subject.identity;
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
            {"task", subject.task.empty() ? Json() : Json(subject.task)},
            {"batch_size", subject.batch_size}}}};
}

/// The same runs, from reading the image to the mask for a click at its centre.
Json time_whole_calls(const Sam& sam, const PerfOptions& options, int runs,
                      const Cancellation* cancellation) {
  Samples samples;
  Timing sum;
  for (int run = 0; run < runs; ++run) {
    const Stopwatch stopwatch;
    const Image image = read_image(options.image);
    sum.decode += stopwatch.elapsed_ms();
    const Prompt click = {.points = {{static_cast<float>(image.width - 1) / 2,
                                      static_cast<float>(image.height - 1) / 2}}};
    const Timing timing = sam.segment(image, {&click, 1}, {.cancellation = cancellation}).timing;
    samples.timed.push_back(stopwatch.elapsed_ms());
    sum.preprocess += timing.preprocess;
    sum.forward += timing.forward;
    sum.postprocess += timing.postprocess;
  }
  Json report = {{"image", options.image},
                 {"stages_ms",
                  {{"decode", rounded(sum.decode / runs)},
                   {"preprocess", rounded(sum.preprocess / runs)},
                   {"forward", rounded(sum.forward / runs)},
                   {"postprocess", rounded(sum.postprocess / runs)}}}};
  add_timings(report, samples, 1);
  return report;
}

double peak_mib() { return rounded(static_cast<double>(peak_resident_bytes()) / (1 << 20)); }

}  // namespace

Json measure_performance(const ModelOptions& model, const PerfOptions& options) {
  check(options);
  const Stopwatch loading;
  const PerfSubject subject = load_subject(model, options);
  const double load_ms = loading.elapsed_ms();
  const double load_peak_mib = peak_mib();
  const std::vector<Component>& components = subject.components;
  Json report = describe_setting(subject, components.front().session.placement());

  const Cancellation* cancellation = model.observer.cancellation;
  const Measurement measurement = measure(components, options, cancellation);
  const auto iterations = static_cast<int>(measurement.composite.timed.size());
  report["benchmark_info"].update({{"iterations", iterations},
                                   {"warmup", options.warmup},
                                   {"random_weights", model.random_weights}});
  report["model_info"] = describe_ports(components.front(), components.back());
  report["load_ms"] = rounded(load_ms);
  add_timings(report, measurement.composite, subject.batch_size);
  for (size_t i = 0; i < components.size(); ++i) {
    Json& part = report["components"][components[i].role];
    part["model_info"] = describe_ports(components[i], components[i]);
    if (components[i].runs_per_call > 1) part["runs_per_call"] = components[i].runs_per_call;
    add_timings(part, measurement.components[i], subject.batch_size);
    if (options.op_tracing) {
      part["operators"] = trace_operators(components[i], options,
                                          std::min(iterations, kMostTracedRuns), cancellation);
    }
  }
  if (subject.sam)
    report["end_to_end"] = time_whole_calls(*subject.sam, options, iterations, cancellation);
  report["peak_rss_mib"] = peak_mib();
  if (options.memory) {
    report["memory"] = {{"peak_after_load_mib", load_peak_mib},
                        {"peak_after_runs_mib", report["peak_rss_mib"]}};
  }
  return report;
}

}  // namespace tapetum
