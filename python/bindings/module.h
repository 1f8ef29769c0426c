#pragma once

#include <nanobind/nanobind.h>

/// The parts of `tapetum._native`; python/tapetum/_native.pyi describes them. The package checks
/// and converts its users' arguments first, so these take only exact types.
namespace tapetum::python {

void bind_images(nanobind::module_& module);
void bind_models(nanobind::module_& module);
void bind_sam(nanobind::module_& module);
void bind_serving(nanobind::module_& module);
void bind_lidar(nanobind::module_& module);
void bind_surround(nanobind::module_& module);
void bind_tenstorrent(nanobind::module_& module);
void bind_command(nanobind::module_& module);
void bind_cluster(nanobind::module_& module);
void bind_recordings(nanobind::module_& module);

}  // namespace tapetum::python
