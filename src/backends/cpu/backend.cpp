#include "backends/cpu/backend.h"

#include "backends/cpu/compile.h"
#include "backends/cpu/explain.h"
#include "compiler/optimise.h"

namespace tapetum::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  std::string name() const override { return "cpu"; }
  std::vector<Route> routes() const override { return {{"cpu", "cpu"}}; }
  std::string obstacle(const Route& /*route*/) const override { return ""; }

  Placement place(const Route& route, const SessionOptions& options) const override {
    const Isa isa = target_for(default_isa(), options.precision).isa;
    const bool narrow =
        options.precision == Precision::kBf16 || options.precision == Precision::kInt8;
    return {route.device, route.provider, narrow ? options.precision : Precision::kFp32,
            std::string(name_of(isa)), Workers(options.threads).threads()};
  }

  Precision fastest_precision(const Route& /*route*/, Precision narrowest) const override {
    const Isa isa = default_isa();
    if (narrowest == Precision::kInt8 && gains_by_int8(isa)) return Precision::kInt8;
    return gains_by_bf16(isa) ? Precision::kBf16 : Precision::kFp32;
  }

  Graph prepare(Graph graph) const override { return optimise(std::move(graph)); }

  std::unique_ptr<Program> compile(Graph graph, const Placement& placement,
                                   const SessionOptions& /*options*/) const override {
    return cpu::compile(std::move(graph), target_for(default_isa(), placement.precision),
                        Workers(placement.threads));
  }

  Explanation explain(const Graph& graph, const Route& /*route*/,
                      std::span<const Tensor> /*sample_inputs*/) const override {
    return {cpu::explain(graph, default_isa())};
  }
};

}  // namespace

std::shared_ptr<const Backend> make_backend() { return std::make_shared<CpuBackend>(); }

}  // namespace tapetum::cpu
