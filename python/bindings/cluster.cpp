// Lets `annotate --ray` use the Python package's Ray.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/module.h"
#include "toolchain/annotate/crew.h"

namespace tapetum::python {
namespace {

/// `label_all` yields each task's number and outcome.
void run_on_cluster(nb::handle label_all, const annotate::ClusterJob& job) {
  const nb::gil_scoped_acquire gil;
  try {
    for (const nb::handle answer : label_all(job.address, job.threads, job.brief, job.tasks)) {
      const auto number = nb::cast<size_t>(answer[0]);
      const auto outcome = nb::cast<std::string>(answer[1]);
      const nb::gil_scoped_release released;
      job.deliver(number, outcome);
    }
  } catch (const nb::python_error& error) {
    fail<Error>("Ray at {} failed: {}", quote(job.address),
                printable(trim(nb::str(error.value()).c_str())));
  }
}

void lend_cluster(nb::handle label_all) {
  annotate::Cluster cluster;
  if (!label_all.is_none()) {
    cluster = [label_all](const annotate::ClusterJob& job) { run_on_cluster(label_all, job); };
  }
  annotate::set_cluster(std::move(cluster));
}

std::string label_one_photo(const annotate::ClusterWorker& worker, const std::string& task) {
  std::string outcome;
  without_gil(
      [&](const Cancellation* cancellation) { outcome = worker.label(task, cancellation); });
  return outcome;
}

}  // namespace

void bind_cluster(nb::module_& module) {
  module.def("lend_cluster", lend_cluster, nb::arg().none());
  nb::class_<annotate::ClusterWorker>(module, "ClusterWorker")
      .def(nb::init<const std::string&, int>(), nb::call_guard<nb::gil_scoped_release>())
      .def("label", label_one_photo);
}

}  // namespace tapetum::python
