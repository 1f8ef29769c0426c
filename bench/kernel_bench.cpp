// Times the models' large matrix products and attentions against this machine's peak, and prints a
// Markdown table. Every figure is the best of its runs, with the peak loop run in between.

#include <algorithm>
#include <cstdio>
#include <random>

#include "backends/cpu/simd/product.h"
#include "base/stopwatch.h"
#include "graph/builder.h"
#include "runtime/session.h"

namespace tapetum {
namespace {

constexpr int kRuns = 50;

Tensor noise(const Shape& shape) {
  static std::minstd_rand generator;
  std::uniform_real_distribution<float> spread(-1, 1);
  Tensor tensor(DType::kFloat32, shape);
  std::generate_n(tensor.mutable_data<float>(), tensor.count(), [&] { return spread(generator); });
  return tensor;
}

double measure_peak(const Workers& workers) {
  constexpr int64_t kRounds = 100'000;
  constexpr int kTasksPerThread = 32;
  const cpu::ProductRoutines& routines = cpu::product_routines(cpu::default_isa());
  const int tasks = kTasksPerThread * workers.threads();
  const double flops = routines.exercise(kRounds) * tasks;
  const Stopwatch stopwatch;
  workers.for_each(tasks, [&](int64_t /*task*/, int /*seat*/) { routines.exercise(kRounds); });
  return flops / stopwatch.elapsed_ms() / 1e6;
}

/// The operator's own time, which leaves out the allocation of its output.
void report(const std::string& label, const Value& x, const Value& y) {
  // Returning only a corner keeps the large result in the arena, as it is inside a model.
  const Value corner = op::slice(op::reshape(y, {-1}), 0, 0, 100);
  const Session session({{x}, {{"corner", corner}}}, {.precision = Precision::kFp32});
  const std::vector inputs = {noise(to_shape(x.shape()).value())};
  const Workers workers(session.placement().threads);
  double rate = 0;
  double peak = 0;
  for (int run = 0; run < kRuns; ++run) {
    Trace trace;
    session.run(inputs, {.trace = &trace});
    rate = std::max(rate, trace[0].flops / trace[0].milliseconds / 1e6);
    peak = std::max(peak, measure_peak(workers));
  }
  fmt::print("| {} | {:.0f} | {:.0f} | {:.0f}% |\n", label, rate, peak, 100 * rate / peak);
  std::fflush(stdout);
}

void report_product(int64_t rows, int64_t depth, int64_t columns) {
  const Value x = Value::input("x", DType::kFloat32, {rows, depth});
  report(
      fmt::format("Product {}x{}x{}", rows, depth, columns), x,
      op::linear(x, Value::constant(noise({columns, depth})), Value::constant(noise({columns}))));
}

void report_attention(int64_t heads, int64_t width) {
  constexpr int64_t kTokens = 4096;
  const Value x = Value::input("x", DType::kFloat32, {1, kTokens, heads * width});
  report(fmt::format("Attention {} tokens, {} heads of {}", kTokens, heads, width), x,
         op::attention(x, x, x, {.heads = heads}));
}

void report_all() {
  fmt::print("| Kernel | GFLOP/s | Peak | Share |\n|---|--:|--:|--:|\n");
  report_product(65536, 96, 384);
  report_product(16384, 192, 768);
  report_product(4096, 384, 1536);
  report_product(4096, 1536, 384);
  report_product(1024, 768, 3072);
  report_product(4096, 768, 3072);
  report_product(4096, 3072, 768);
  report_attention(2, 96);
  report_attention(3, 64);
  report_attention(12, 14);
}

}  // namespace
}  // namespace tapetum

int main() {
  try {
    tapetum::report_all();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
