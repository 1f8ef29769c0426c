// Times the models' large matrix products and attentions against this machine's peak, and prints a
// Markdown table. Every figure is the best of its runs, with the peak loop run in between.
// With --peaks, prints only the peaks, in GFLOP/s, as JSON.

#include <algorithm>
#include <cstdio>
#include <random>

#include "backends/cpu/simd/product.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "graph/builder.h"
#include "runtime/session.h"

namespace tapetum {
namespace {

constexpr int kRuns = 50;

std::vector<cpu::Format> formats() {
  std::vector<cpu::Format> all = {cpu::Format::kFp32, cpu::Format::kBf16, cpu::Format::kInt8};
  std::erase_if(all, [](cpu::Format format) { return !can_multiply(cpu::default_isa(), format); });
  return all;
}

Tensor noise(const Shape& shape) {
  static std::minstd_rand generator;
  std::uniform_real_distribution<float> spread(-1, 1);
  Tensor tensor(DType::kFloat32, shape);
  std::generate_n(tensor.mutable_data<float>(), tensor.count(), [&] { return spread(generator); });
  return tensor;
}

double measure_peak(cpu::Format format) {
  constexpr int64_t kRounds = 50'000;
  constexpr int kTasksPerThread = 32;
  const Workers workers;
  const cpu::ProductRoutines& routines = cpu::product_routines(cpu::default_isa(), format);
  const int tasks = kTasksPerThread * workers.threads();
  const double flops = routines.exercise(kRounds) * tasks;
  const Stopwatch stopwatch;
  workers.for_each(tasks, [&](int64_t /*task*/, int /*seat*/) { routines.exercise(kRounds); });
  return flops / stopwatch.elapsed_ms() / 1e6;
}

/// A table cell. The time includes converting the input to `format`.
std::string measure(const Value& x, const Value& y, cpu::Format format) {
  const Session session({{x}, {{"y", y}}}, {.precision = parse_precision(name_of(format))});
  const std::vector inputs = {noise(to_shape(x.shape()).value())};
  double rate = 0;
  double peak = 0;
  for (int run = 0; run < kRuns; ++run) {
    Trace trace;
    const Stopwatch stopwatch;
    session.run(inputs, {.trace = &trace});
    rate = std::max(rate, trace.back().flops / stopwatch.elapsed_ms() / 1e6);
    if (run % 2 == 0) peak = std::max(peak, measure_peak(format));
  }
  return fmt::format("{:.0f} ({:.0f}%)", rate, 100 * rate / peak);
}

void report(const std::string& label, const Value& x, const Value& y, bool has_int8) {
  std::vector<std::string> cells = {label};
  for (const cpu::Format format : formats()) {
    cells.push_back(format != cpu::Format::kInt8 || has_int8 ? measure(x, y, format) : "");
  }
  fmt::print("| {} |\n", join(cells, " | "));
  std::fflush(stdout);
}

void report_product(int64_t rows, int64_t depth, int64_t columns) {
  const Value x = Value::input("x", DType::kFloat32, {rows, depth});
  report(fmt::format("Product {}x{}x{}", rows, depth, columns), x,
         op::linear(x, Value::constant(noise({columns, depth})), Value::constant(noise({columns}))),
         true);
}

void report_attention(int64_t heads, int64_t width) {
  constexpr int64_t kTokens = 4096;
  const Value x = Value::input("x", DType::kFloat32, {1, kTokens, heads * width});
  report(fmt::format("Attention, {} tokens, heads of {}", kTokens, width), x,
         op::attention(x, x, x, {.heads = heads}), false);
}

void report_kernels() {
  std::string heading = "| GFLOP/s (share of peak) |";
  std::string rule = "| --- |";
  for (const cpu::Format format : formats()) {
    heading += fmt::format(" {} |", name_of(format));
    rule += " --: |";
  }
  fmt::print("{}\n{}\n", heading, rule);
  report_product(65536, 96, 384);
  report_product(16384, 192, 768);
  report_product(4096, 384, 1536);
  report_product(4096, 1536, 384);
  report_product(1024, 768, 3072);
  report_product(4096, 768, 3072);
  report_product(4096, 3072, 768);
  report_attention(2, 96);
  report_attention(3, 64);
  report_attention(6, 14);
}

void report_peaks() {
  std::vector<std::string> fields;
  for (const cpu::Format format : formats()) {
    double peak = 0;
    for (int run = 0; run < 20; ++run) peak = std::max(peak, measure_peak(format));
    fields.push_back(fmt::format("\"{}\": {:.1f}", name_of(format), peak));
  }
  fmt::print("{{{}}}\n", join(fields));
}

}  // namespace
}  // namespace tapetum

int main(int argc, char** argv) {
  try {
    if (argc > 1 && std::string_view(argv[1]) == "--peaks") {
      tapetum::report_peaks();
    } else {
      tapetum::report_kernels();
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
