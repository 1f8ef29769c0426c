#include "backends/onnxruntime/engine.h"

#include <algorithm>
#include <chrono>
#include <future>

#include "backends/onnxruntime/loaded/network.h"
#include "backends/onnxruntime/providers.h"
#include "base/stopwatch.h"
#include "graph/builder.h"

namespace tapetum::ort {
namespace {

void throw_if_stopped(const Workers& workers) {
  workers.for_each(1, [](int64_t /*task*/, int /*seat*/) {});
}

/// Ends a run between two of its nodes once the workers are cancelled. That is only a flag, so a
/// thread has to watch it.
class Watch {
 public:
  Watch(const Workers& workers, OrtRunOptions* run)
      : watching_(std::async(std::launch::async, [&workers, run, over = over_.get_future()] {
          try {
            constexpr std::chrono::milliseconds kInterval(20);
            while (over.wait_for(kInterval) == std::future_status::timeout)
              throw_if_stopped(workers);
          } catch (const Cancelled&) {
            check(api().RunOptionsSetTerminate(run));
          }
        })) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { over_.set_value(); }

 private:
  std::promise<void> over_;
  std::future<void> watching_;
};

class ProviderProgram final : public Program {
 public:
  explicit ProviderProgram(std::shared_ptr<const Network> network) : network_(std::move(network)) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs, const Workers& workers,
                          Trace* trace) const override {
    throw_if_stopped(workers);
    const Stopwatch stopwatch;
    const std::string& provider = network_->setup().route.provider;
    try {
      const auto options = make<OrtRunOptions>(api().CreateRunOptions);
      const Watch watch(workers, options.get());
      std::vector<Tensor> outputs = network_->run(inputs, options.get());
      if (trace != nullptr) trace->push_back({provider, "", "", stopwatch.elapsed_ms()});
      return outputs;
    } catch (const Error& error) {
      throw_if_stopped(workers);
      fail<InferenceError>("{} failed: {}", provider, error.what());
    }
  }

 private:
  std::shared_ptr<const Network> network_;
};

}  // namespace

std::string probe(const Route& route) {
  // A provider can be listed and still lack its driver, its libraries or its device.
  const Value x = Value::input("x", DType::kFloat32, {8, 8});
  const Value product = op::matmul(x, Value::constant(Tensor::zeros(DType::kFloat32, {8, 8})));
  try {
    compile({{x}, {{"y", product}}}, {route, precisions_of(route).front()}, {});
    return "";
  } catch (const Missing& missing) {
    return fmt::format("{}; {}", missing.what(), how_to_install(route));
  } catch (const Error& error) {
    return error.what();
  }
}

Compiled compile(const Graph& graph, const Setup& setup,
                 std::span<const std::string> resident_outputs) {
  try {
    const auto network = std::make_shared<const Network>(graph, setup, resident_outputs);
    Compiled compiled{std::make_unique<ProviderProgram>(network)};
    bool takes_any = false;
    bool declines_products = false;
    for (const auto& [node, op, taken] : network->assignments()) {
      takes_any |= taken;
      declines_products |= !taken && (op == "MatMul" || op == "Gemm" || op == "Conv");
      if (!taken) compiled.declined.push_back(node);
    }
    if (declines_products && !takes_any)
      throw Error("the provider would leave the whole graph to the CPU");
    return compiled;
  } catch (const Missing&) {
    throw;
  } catch (const Error& error) {
    throw ModelError(error.what());
  }
}

}  // namespace tapetum::ort
