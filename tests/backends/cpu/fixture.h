#pragma once

#include <cmath>

#include <string>
#include <vector>

#include "backends/cpu/compile.h"
#include "graph/evaluate.h"
#include "support/graphs.h"

namespace tapetum::test {

inline Value linear(const Value& x, int64_t out, bool biased = true) {
  const int64_t in = x.dim(-1).number();
  return op::linear(x, weight({out, in}, 1 / std::sqrt(static_cast<float>(in))),
                    biased ? weight({out}) : Value());
}

using Names = std::vector<std::string>;

/// Runs graphs as they stand, on every instruction set of this machine.
class CpuTest : public testing::Test, protected Sample {
 protected:
  /// Sums of a few hundred terms near one, in single precision.
  static constexpr double kTolerance = 2e-5;

  /// Expects the references' numbers, and the same bits on any number of threads. Returns the
  /// names of what ran, and forgets the inputs.
  Names check(const std::vector<Value>& outputs, double tolerance = kTolerance) {
    const Graph built = graph(outputs);
    const std::vector<Tensor> expected = evaluate(built, data);
    Trace trace;
    for (const cpu::Isa isa : cpu::supported_isas()) {
      if (precision == Precision::kBf16 && !cpu::can_multiply(isa, cpu::Format::kBf16)) continue;
      SCOPED_TRACE(std::string(cpu::name_of(isa)) + "\n" + to_string(built));
      const auto program = cpu::compile(built, cpu::target_for(isa, precision), Workers(2));
      trace.clear();
      const std::vector<Tensor> alone = program->run(data, Workers(1), &trace);
      const std::vector<Tensor> shared = program->run(data, Workers(3), nullptr);
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(close(alone[i], expected[i], tolerance));
        EXPECT_TRUE(close(shared[i], alone[i], 0));
      }
    }
    inputs.clear();
    data.clear();
    Names names;
    for (const TraceEntry& entry : trace) names.push_back(entry.op);
    return names;
  }

  Precision precision = Precision::kFp32;
};

}  // namespace tapetum::test
