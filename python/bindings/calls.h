#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "base/cancellation.h"
#include "base/function_ref.h"

/// How the engine's work shares a process with the interpreter.
namespace tapetum::python {

/// Once, on import: makes fork() and the interpreter's exit wait for work that is under way.
void guard_process();

/// Runs `work` without the GIL. On the main thread, Ctrl-C cancels it and Python's handler runs; if
/// that raises nothing, `work` starts again. On other threads, the interpreter's exit cancels it.
void without_gil(FunctionRef<void(const Cancellation*)> work);

/// Lets such work call into Python, on its own thread.
void with_gil(FunctionRef<void()> callback);
/// The same from anywhere: the server's threads, or one that has the GIL already.
void from_any_thread(FunctionRef<void()> callback);

/// A reference that any thread may drop.
std::shared_ptr<void> keep_object(nanobind::handle object);
nanobind::handle kept_object(const std::shared_ptr<void>& kept);

}  // namespace tapetum::python
