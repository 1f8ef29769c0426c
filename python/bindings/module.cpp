#include "bindings/module.h"

#include <nanobind/stl/string_view.h>

#include <cstring>

#include "base/version.h"
#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/held_model.h"

namespace tapetum::python {
namespace {

void raise_as(const char* kind, const char* message) {
  const nb::object text = nb::steal(PyUnicode_DecodeUTF8(
      message, static_cast<Py_ssize_t>(std::strlen(message)), "backslashreplace"));
  PyErr_SetObject(nb::module_::import_("tapetum._errors").attr(kind).ptr(), text.ptr());
}

void translate_error(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const InputError& error) {
    raise_as("InputError", error.what());
  } catch (const ModelError& error) {
    raise_as("ModelError", error.what());
  } catch (const InferenceError& error) {
    raise_as("InferenceError", error.what());
  } catch (const ClosedModel& error) {
    raise_as("ClosedError", error.what());
  } catch (const Error& error) {
    raise_as("Error", error.what());
  }
}

}  // namespace
}  // namespace tapetum::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace tapetum::python;
  // Whatever a daemon thread or a notebook still holds at exit is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  guard_process();
  module.attr("version") = tapetum::version();
  bind_images(module);
  bind_models(module);
  bind_sam(module);
  bind_serving(module);
  bind_lidar(module);
  bind_surround(module);
  bind_tenstorrent(module);
  bind_command(module);
  bind_cluster(module);
  bind_recordings(module);
}
