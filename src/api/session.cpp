#include "api/access.h"
#include "facade/ready_graph.h"

namespace tapetum::v1 {

Session::Session(const std::string& model_id, const LoadOptions& options) try {
  Access::adopt(*this, std::make_shared<ReadyGraph>(request_for(model_id, options)));
} catch (...) {
  rethrow_publicly();
}

Session Session::from_pretrained(const std::string& model_id, const LoadOptions& options) {
  Session session(model_id, options);
  if (options.warmup) session.warmup(options.cancellation);
  return session;
}

std::map<std::string, Tensor> Session::run(const std::map<std::string, Tensor>& inputs,
                                           const Cancellation& cancellation) const try {
  const auto graph = std::dynamic_pointer_cast<ReadyGraph>(Access::open(*this));
  if (!graph) throw InputError("this Session has been given another kind of model");
  std::vector<NamedTensor> arrays;
  arrays.reserve(inputs.size());
  for (const auto& [name, tensor] : inputs) arrays.push_back({name, Access::open(tensor)});
  std::map<std::string, Tensor> outputs;
  for (const auto& [name, tensor] : graph->run(std::move(arrays), Access::open(cancellation))) {
    outputs[name] = Access::publish(tensor);
  }
  return outputs;
} catch (...) {
  rethrow_publicly();
}

}  // namespace tapetum::v1
