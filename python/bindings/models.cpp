#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "backends/onnxruntime/libraries.h"
#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/held_model.h"
#include "bindings/module.h"
#include "cli/console.h"
#include "facade/ready_bevformer.h"
#include "facade/ready_graph.h"
#include "facade/ready_ptv3.h"
#include "facade/ready_sam.h"

namespace tapetum::python {
namespace {

nb::str to_text(const std::string& text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

/// Paths need not be UTF-8.
std::string path_at(nb::handle request, const char* name) {
  return nb::cast<std::filesystem::path>(request.attr(name));
}

LoadRequest read_request(nb::handle request) {
  LoadRequest read{.model_id = path_at(request, "model_id"),
                   .revision = nb::cast<std::string>(request.attr("revision")),
                   .weights_dir = path_at(request, "weights_dir"),
                   .offline = nb::cast<bool>(request.attr("offline")),
                   .precision = nb::cast<std::string>(request.attr("precision")),
                   .device = nb::cast<std::string>(request.attr("device")),
                   .ep = nb::cast<std::string>(request.attr("ep")),
                   .threads = nb::cast<int>(request.attr("threads"))};
  read.variant = nb::cast<std::string>(request.attr("variant"));
  for (const auto& [role, path] : nb::cast<nb::dict>(request.attr("graphs"))) {
    read.graphs[nb::cast<std::string>(role)] = nb::cast<std::filesystem::path>(path);
  }
  read.device_options = nb::cast<decltype(read.device_options)>(request.attr("device_options"));
  const nb::object opened = request.attr("opened_device");
  if (!opened.is_none()) read.opened_device = keep_object(opened);
  return read;
}

/// Draws downloads as the command does, and hands that text and any warnings to `reporter`.
template <class Ready, class... Own>
std::shared_ptr<Ready> load_ready(nb::handle request, nb::handle reporter, Own... own) {
  LoadRequest read = read_request(request);
  std::ostringstream drawn;
  cli::Console console({drawn, drawn, nb::cast<int>(reporter.attr("columns"))});
  read.observer.on_progress = [&](std::string_view what, uint64_t done, uint64_t total) {
    console.progress(what, done, total);
    with_gil([&] { reporter.attr("show")(to_text(drawn.str())); });
    drawn.str("");
  };
  read.observer.on_warning = [&](const std::string& message) {
    with_gil([&] { reporter.attr("warn")(to_text(message)); });
  };
  std::shared_ptr<Ready> ready;
  without_gil([&](const Cancellation* cancellation) {
    read.observer.cancellation = cancellation;
    ready = std::make_shared<Ready>(read, own...);
  });
  return ready;
}

template <class Ready, class... Own>
void load_in_place(Held<Ready>* place, nb::handle request, nb::handle reporter, Own... own) {
  new (place) Held<Ready>{{load_ready<Ready>(request, reporter, own...)}};
}

/// Is accepted wherever a SAM is.
struct HeldSam3 : Held<ReadySam> {};

void load_sam3_in_place(HeldSam3* place, nb::handle request, nb::handle reporter) {
  new (place) HeldSam3{{{load_ready<ReadySam3>(request, reporter)}}};
}

nb::dict run_graph(const Held<ReadyGraph>& held, const std::map<std::string, AnyArray>& arrays) {
  const auto graph = held.open_own();
  std::vector<NamedTensor> inputs;
  for (const auto& [name, array] : arrays) {
    Tensor tensor = to_tensor(array);
    for (const Port& port : graph->session().inputs()) {
      const bool widened = port.info.dtype == DType::kBFloat16 && tensor.dtype() == DType::kFloat32;
      if (port.name == name && widened) tensor = tensor.cast(DType::kBFloat16);
    }
    inputs.push_back({name, std::move(tensor)});
  }
  std::vector<NamedTensor> outputs;
  without_gil(
      [&](const Cancellation* cancellation) { outputs = graph->run(inputs, cancellation); });
  nb::dict results;
  // Two outputs may be one buffer, and writing to one array must not change another.
  std::set<const std::byte*> handed_out;
  for (const auto& [name, tensor] : outputs) {
    const bool is_first = handed_out.insert(tensor.bytes()).second;
    results[to_text(name)] = to_array(is_first ? tensor : tensor.clone());
  }
  return results;
}

}  // namespace

void bind_models(nb::module_& module) {
  module.def("set_package_folders", ort::set_package_folders);
  nb::class_<HeldModel>(module, "Model")
      .def("info", [](const HeldModel& held) { return dump_json(held.open()->info()); })
      .def("close", [](HeldModel& held) { held.ready.reset(); })
      .def("warm_up", [](const HeldModel& held) {
        const auto model = held.open();
        without_gil([&](const Cancellation* cancellation) { model->warm_up(cancellation); });
      });
  nb::class_<Held<ReadyBevFormer>, HeldModel>(module, "BEVFormer")
      .def("__init__", load_in_place<ReadyBevFormer, std::optional<double>, std::optional<int64_t>>,
           nb::arg(), nb::arg(), nb::arg("gap").none(), nb::arg("streams").none());
  nb::class_<Held<ReadyGraph>, HeldModel>(module, "Graph")
      .def("__init__", load_in_place<ReadyGraph>)
      .def("run", run_graph);
  nb::class_<Held<ReadyPtv3>, HeldModel>(module, "PTv3").def("__init__", load_in_place<ReadyPtv3>);
  nb::class_<Held<ReadySam>, HeldModel>(module, "Sam").def("__init__", load_in_place<ReadySam>);
  nb::class_<HeldSam3, Held<ReadySam>>(module, "Sam3").def("__init__", load_sam3_in_place);
}

}  // namespace tapetum::python
