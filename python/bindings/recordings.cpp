// What tapetum.ros needs of the command and the engine.

#include "cli/recordings/recordings.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/held_model.h"
#include "bindings/module.h"
#include "facade/ready_bevformer.h"
#include "facade/ready_ptv3.h"
#include "media/warp/remap.h"
#include "models/bevformer/review.h"

namespace tapetum::python {
namespace {

using Job = cli::RecordingJob;

/// They need not be UTF-8.
std::vector<std::filesystem::path> as_paths(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

template <class Ready, class... Own>
Held<Ready> load_for(const Job& job, Own... own) {
  const ModelOptions& options = job.common.model;
  LoadRequest request{.model_id = options.model,
                      .revision = options.revision,
                      .graphs = options.graphs,
                      .offline = options.offline,
                      .precision = std::string(name_of(options.session.precision)),
                      .device = options.session.device,
                      .ep = options.session.provider,
                      .threads = options.session.threads,
                      .observer = options.observer,
                      .device_options = options.session.device_options,
                      .variant = options.variant};
  Held<Ready> held;
  without_gil([&](const Cancellation* cancellation) {
    request.observer.cancellation = cancellation;
    held.ready = std::make_shared<Ready>(request, own...);
  });
  return held;
}

[[noreturn]] void throw_as_own(const nb::python_error& error) {
  const nb::module_ kinds = nb::module_::import_("tapetum._errors");
  const auto text =
      nb::cast<nb::bytes>(nb::str(error.value()).attr("encode")("utf-8", "backslashreplace"));
  const std::string_view message = text.c_str();
  if (error.matches(kinds.attr("InputError"))) fail<InputError>("{}", message);
  if (error.matches(kinds.attr("ModelError"))) fail<ModelError>("{}", message);
  if (error.matches(kinds.attr("InferenceError"))) fail<InferenceError>("{}", message);
  fail<Error>("{}", error.matches(kinds.attr("Error")) ? message : error.what());
}

Json run_in_python(const Job& job) {
  const nb::gil_scoped_acquire gil;
  try {
    const nb::object run = nb::module_::import_("tapetum.__main__").attr("run_on_recording");
    return parse_json(nb::cast<std::string>(run(nb::cast(&job, nb::rv_policy::reference))),
                      "the report");
  } catch (const nb::python_error& error) {
    throw_as_own(error);
  }
}

Image remap_image(const Image& source, const DenseArray<float, 3>& places) {
  const Size size = checked_size(places.shape(1), places.shape(0));
  Image result;
  without_gil([&](auto*) { result = remap(source, {places.data(), places.size()}, size); });
  return result;
}

}  // namespace

void bind_recordings(nb::module_& module) {
  cli::set_recording_runner(run_in_python);
  nb::class_<Job>(module, "RecordingJob")
      .def_ro("command", &Job::command)
      .def_ro("settings", &Job::settings)
      .def_prop_ro("paths", [](const Job& job) { return as_paths(job.paths); })
      .def_prop_ro("outputs", [](const Job& job) { return as_paths(job.common.outputs); })
      .def_prop_ro("rig", [](const Job& job) { return nb::bytes(job.rig.data(), job.rig.size()); })
      .def_prop_ro("json", [](const Job& job) { return job.common.json; })
      .def_prop_ro("quiet", [](const Job& job) { return job.console.quiet(); })
      .def_prop_ro("names_model", [](const Job& job) { return !job.common.model.model.empty(); })
      .def("print", [](const Job& job, std::string_view text) { job.console.print(text); })
      .def("warn", [](const Job& job, std::string_view text) { job.console.warn(text); })
      .def("error", [](const Job& job, std::string_view text) { job.console.error(text); })
      .def("status", [](const Job& job, std::string_view text) { job.console.status(text); })
      .def("tally", [](const Job& job, uint64_t done, uint64_t total,
                       std::string_view remark) { job.console.tally(done, total, remark); })
      .def("load_ptv3", [](const Job& job) { return load_for<ReadyPtv3>(job); })
      .def("load_bevformer", [](const Job& job) {
        return load_for<ReadyBevFormer>(job, std::nullopt, std::nullopt);
      });
  module.def("remap", remap_image);
  module.def("parse_pose", [](std::string_view json, std::string_view what) {
    return dump_json(pose_json(parse_pose(parse_json(json, what), what)));
  });
  module.def("read_text", [](const std::filesystem::path& path, uint64_t limit) {
    const std::string text = decode_text(read_file(path, limit), path.native());
    return nb::bytes(text.data(), text.size());
  });
  module.def("blame_pasting", [](const nb::bytes& text) {
    return blame_pasting({text.c_str(), text.size()});
  });
  module.def("calibration_warnings", [](const bevformer::Detections& result) {
    return calibration_warnings(result.frame, {});
  });
}

}  // namespace tapetum::python
