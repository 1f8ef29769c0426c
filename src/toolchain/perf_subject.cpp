#include "toolchain/perf_subject.h"

#include "base/text.h"
#include "media/decode.h"
#include "models/catalog/catalog.h"
#include "toolchain/graph_model.h"
#include "toolchain/loaded_sam.h"

namespace tapetum {
namespace {

PerfSubject load_lone_graph(const ModelOptions& model, const PerfOptions& options) {
  if (!options.component.empty() || !options.image.empty() || model.random_weights) {
    fail<InputError>("{} is a lone graph; --component, --image and --random-weights need a model",
                     quote(model.model));
  }
  const auto [identity, session] = load_graph(model);
  const std::vector<Port>& ports = session.inputs();
  const std::vector<Tensor> inputs =
      InputSource(ports, options.inputs, model.observer).sample(0, 0);
  const bool batched = !ports.empty() && ports[0].info.rank() > 0 && inputs[0].rank() > 0 &&
                       (options.inputs.batch_size || !ports[0].info.dim(0).is_number());
  return {.identity = identity,
          .task = options.task,
          .components = {{std::string(kGraphRole), session, inputs}},
          .batch_size = batched ? inputs[0].dim(0) : 1};
}

const Component& choose(const std::vector<Component>& components, const std::string& role) {
  std::vector<std::string> roles;
  for (const Component& component : components) {
    if (component.role == role) return component;
    roles.push_back(component.role);
  }
  fail<InputError>("the model has no component {}; it has {}", quote(role), join(roles));
}

PerfSubject subject_of(const Model& model, const PerfOptions& options) {
  const bool makes_masks = dynamic_cast<const SamNetworks*>(&model) != nullptr;
  const std::string task(makes_masks ? kMaskTask : "");
  if (!options.task.empty() && makes_masks && options.task != task) {
    fail<InputError>("the task of {} is {}, not {}; --component times a part of it",
                     quote(model.identity().name), task, quote(options.task));
  }
  return {model.identity(), task, model.components()};
}

/// The other networks are never compiled, and are gone before this one is.
PerfSubject load_one_component(ModelOptions model, const PerfOptions& options) {
  if (!options.image.empty())
    fail<InputError>("--image times the whole model; leave out --component");
  model.session.keep = Keep::kOnlyGraph;
  PerfSubject subject = subject_of(*load_model(model), options);
  const Component& chosen = choose(subject.components, options.component);
  SessionRecord record = chosen.session.record();
  std::vector<Tensor> inputs = chosen.sample_inputs;
  const int runs = chosen.runs_per_call;
  subject.components.clear();
  subject.components.push_back({options.component, Session(std::move(record.graph), record.options),
                                std::move(inputs), runs});
  return subject;
}

}  // namespace

PerfSubject load_subject(const ModelOptions& model, const PerfOptions& options) {
  if (names_a_graph(model)) return load_lone_graph(model, options);
  const InputOptions& inputs = options.inputs;
  if (!inputs.input_data.empty() || !inputs.shape_config.empty() ||
      inputs.batch_size.value_or(1) != 1) {
    fail<InputError>(
        "a whole model takes one image of its own size; --input-data, --batch-size and "
        "--shape-config are for a lone .onnx file");
  }
  if (!options.component.empty()) return load_one_component(model, options);
  if (options.image.empty()) return subject_of(*load_model(model), options);
  probe_image_file(options.image);  // A mistyped name should not cost a download.
  const LoadedSam loaded(model);
  PerfSubject subject = subject_of(*loaded.networks, options);
  subject.sam = loaded.sam;
  return subject;
}

}  // namespace tapetum
