#include "backends/onnxruntime/loaded/network.h"

#include <algorithm>

#include "backends/onnxruntime/loaded/session_options.h"
#include "backends/onnxruntime/providers.h"
#include "base/device_memory.h"
#include "base/text.h"
#include "formats/onnx/encode.h"
#include "formats/onnx/export.h"
#include "formats/onnx/fields.h"
#include "graph/builder.h"

namespace tapetum::ort {
namespace {

/// Weights are handed over beside the model, which spares a copy and protobuf's limit of 2 GiB.
Owned<OrtSession> open_session(const Graph& graph, const Setup& setup) {
  const Owned<OrtSessionOptions> owned = session_options(setup);
  OrtSessionOptions* const options = owned.get();
  onnx::ExportedGraph exported =
      onnx::export_graph(graph, {.older_grid_modes = setup.route.provider == "openvino"});
  std::vector<std::string> names;
  std::vector<char*> contents;
  std::vector<size_t> sizes;
  for (const auto& [name, tensor, dtype] : exported.initialisers) {
    std::optional<onnx::ExternalData> external;
    if (tensor.byte_size() >= onnx::kSmallestExternal) {
      external = {names.emplace_back(fmt::format("weight{}", names.size()))};
      contents.push_back(const_cast<char*>(reinterpret_cast<const char*>(tensor.bytes())));
      sizes.push_back(tensor.byte_size());
    }
    exported.message += onnx::encode::bytes(onnx::field::graph::kInitialiser,
                                            onnx::encode::tensor(name, tensor, external));
  }
  std::vector<const char*> locations;
  locations.reserve(names.size());
  for (const std::string& name : names) locations.push_back(name.c_str());
  check(api().AddExternalInitializersFromFilesInMemory(options, locations.data(), contents.data(),
                                                       sizes.data(), sizes.size()));
  const std::string model = onnx::encode_model(exported);
  auto session = make<OrtSession>(api().CreateSessionFromArray, environment_handle(), model.data(),
                                  model.size(), options);
  for (const onnx::Initialiser& weight : exported.initialisers) weight.tensor.release_pages();
  return session;
}

TensorInfo info_of(const OrtValue* value) {
  const auto info = make<OrtTensorTypeAndShapeInfo>(api().GetTensorTypeAndShape, value);
  Shape shape(ask<size_t>(api().GetDimensionsCount, info.get()));
  check(api().GetDimensions(info.get(), shape.data(), shape.size()));
  const auto type = ask<ONNXTensorElementDataType>(api().GetTensorElementType, info.get());
  return {static_cast<DType>(type), to_dims(shape)};
}

/// A view would keep the session's whole arena alive for as long as the result.
Tensor copy_out(OrtValue* value, DType dtype, Shape shape) {
  return Tensor(dtype, std::move(shape), ask<void*>(api().GetTensorMutableData, value), nullptr)
      .clone();
}

class ResidentValue final : public DeviceMemory,
                            public std::enable_shared_from_this<ResidentValue> {
 public:
  ResidentValue(std::shared_ptr<const Network> maker, Owned<OrtValue> value, DType dtype)
      : maker_(std::move(maker)), value_(std::move(value)), dtype_(dtype) {}

  ~ResidentValue() override {
    const auto turn = maker_->take_turn();
    value_.reset();
  }

  const Setup& setup() const { return maker_->setup(); }
  /// What it means is the provider's affair, unless memory() is the host's.
  void* address() const { return ask<void*>(api().GetTensorMutableData, value_.get()); }
  const OrtMemoryInfo* memory() const {
    return ask<const OrtMemoryInfo*>(api().GetTensorMemoryInfo, value_.get());
  }

 private:
  void download(std::span<std::byte> to) const override {
    if (to.empty()) return;
    try {
      OrtMemoryInfoDeviceType place{};
      api().MemoryInfoGetDeviceType(memory(), &place);
      const Tensor fetched = place == OrtMemoryInfoDeviceType_CPU ? Tensor() : fetch(to.size());
      const auto* from = fetched ? fetched.bytes() : static_cast<const std::byte*>(address());
      std::copy_n(from, to.size(), to.data());
    } catch (const Error& error) {
      fail<InferenceError>("cannot read a result from the device: {}", error.what());
    }
  }

  /// The API can copy only from a plug-in's memory, but any provider can run a graph that does.
  Tensor fetch(size_t bytes) const {
    const Shape flat = {static_cast<int64_t>(bytes / size_of(dtype_))};
    const Value x = Value::input("x", dtype_, to_dims(flat));
    const Network copier({{x}, {{"y", make_node("Identity", {x})}}}, setup(), {});
    const Tensor whole = Tensor::on_device(dtype_, flat, shared_from_this());
    return copier.run({&whole, 1}, nullptr).front();
  }

  std::shared_ptr<const Network> maker_;
  Owned<OrtValue> value_;
  DType dtype_;
};

void require_32_bits(const Tensor& input, const std::string& name) {
  if (input.dtype() != DType::kInt64 || input.device_memory() != nullptr) return;
  for (const int64_t value : input.values<int64_t>()) {
    if (value == static_cast<int32_t>(value)) continue;
    fail<Error>("it holds integers in 32 bits, and the input {} has {}", quote(name), value);
  }
}

std::vector<Owned<OrtValue>> bound_outputs(const OrtIoBinding* binding) {
  auto* const allocator = ask<OrtAllocator*>(api().GetAllocatorWithDefaultOptions);
  OrtValue** values = nullptr;
  const auto count = ask<size_t>(api().GetBoundOutputValues, binding, allocator, &values);
  std::vector<Owned<OrtValue>> owned(values, values + count);
  check(api().AllocatorFree(allocator, static_cast<void*>(values)));
  return owned;
}

}  // namespace

Network::Network(const Graph& graph, Setup setup, std::span<const std::string> resident_outputs)
    : setup_(std::move(setup)),
      host_(make<OrtMemoryInfo>(api().CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault)) {
  // An unread input would be uploaded in vain, and makes OpenVINO mistake the others.
  Graph needed = {{}, graph.outputs};
  const std::vector<Value> nodes = graph.nodes();
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (std::count(nodes.begin(), nodes.end(), graph.inputs[i]) == 0) continue;
    inputs_.emplace_back(i, needed.inputs.emplace_back(graph.inputs[i]).node().operation.name);
  }
  for (const NamedValue& output : graph.outputs) outputs_.push_back(output.name);
  const auto turn = take_turn();
  session_ = open_session(needed, setup_);
  homes_.resize(outputs_.size());
  if (resident_outputs.empty()) return;
  check(api().SessionGetMemoryInfoForOutputs(session_.get(), homes_.data(), homes_.size()));
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (std::count(resident_outputs.begin(), resident_outputs.end(), outputs_[i]) == 0) {
      homes_[i] = nullptr;
    }
  }
}

Network::~Network() {
  const auto turn = take_turn();
  session_.reset();
}

std::unique_lock<std::recursive_mutex> Network::take_turn() const {
  static std::recursive_mutex mutex;
  if (runs_concurrently(setup_.route)) return {};
  return std::unique_lock(mutex);
}

std::vector<Network::Assignment> Network::assignments() const {
  std::vector<Assignment> all;
  const OrtEpAssignedSubgraph* const* parts = nullptr;
  const auto part_count =
      ask<size_t>(api().Session_GetEpGraphAssignmentInfo, session_.get(), &parts);
  for (const OrtEpAssignedSubgraph* part : std::span(parts, part_count)) {
    const std::string_view provider = ask<const char*>(api().EpAssignedSubgraph_GetEpName, part);
    const bool taken = provider != "CPUExecutionProvider" || setup_.route.provider == kOwnCpu;
    const OrtEpAssignedNode* const* nodes = nullptr;
    const auto node_count = ask<size_t>(api().EpAssignedSubgraph_GetNodes, part, &nodes);
    for (const OrtEpAssignedNode* node : std::span(nodes, node_count)) {
      all.push_back({ask<const char*>(api().EpAssignedNode_GetName, node),
                     ask<const char*>(api().EpAssignedNode_GetOperatorType, node), taken});
    }
  }
  return all;
}

Owned<OrtValue> Network::lend(const Tensor& tensor) const {
  const auto* resident = dynamic_cast<const ResidentValue*>(tensor.device_memory());
  const bool here = resident != nullptr && resident->setup().route == setup_.route &&
                    resident->setup().settings == setup_.settings;
  void* address = here ? resident->address() : const_cast<std::byte*>(tensor.bytes());
  return make<OrtValue>(api().CreateTensorWithDataAsOrtValue,
                        here ? resident->memory() : host_.get(), address, tensor.byte_size(),
                        tensor.shape().data(), tensor.shape().size(),
                        static_cast<ONNXTensorElementDataType>(tensor.dtype()));
}

std::vector<Tensor> Network::run(std::span<const Tensor> inputs,
                                 const OrtRunOptions* options) const {
  // Lending may download another device's value, which takes a turn of its own.
  std::vector<Owned<OrtValue>> lent;
  lent.reserve(inputs_.size());
  for (const auto& [place, name] : inputs_) {
    if (narrows_integers(setup_.route)) require_32_bits(inputs[place], name);
    lent.push_back(lend(inputs[place]));
  }
  const auto turn = take_turn();
  const auto binding = make<OrtIoBinding>(api().CreateIoBinding, session_.get());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    check(api().BindInput(binding.get(), inputs_[i].second.c_str(), lent[i].get()));
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const OrtMemoryInfo* home = homes_[i] != nullptr ? homes_[i] : host_.get();
    check(api().BindOutputToDevice(binding.get(), outputs_[i].c_str(), home));
  }
  check(api().SynchronizeBoundInputs(binding.get()));
  check(api().RunWithBinding(session_.get(), options, binding.get()));
  check(api().SynchronizeBoundOutputs(binding.get()));

  std::vector<Tensor> outputs;
  for (Owned<OrtValue>& value : bound_outputs(binding.get())) {
    const TensorInfo info = info_of(value.get());
    Shape shape = to_shape(info.shape).value();
    if (homes_[outputs.size()] == nullptr) {
      outputs.push_back(copy_out(value.get(), info.dtype, std::move(shape)));
      continue;
    }
    auto kept = std::make_shared<ResidentValue>(shared_from_this(), std::move(value), info.dtype);
    outputs.push_back(Tensor::on_device(info.dtype, std::move(shape), std::move(kept)));
  }
  return outputs;
}

}  // namespace tapetum::ort
