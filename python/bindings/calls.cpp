#include "bindings/calls.h"

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <tuple>
#include <utility>

namespace tapetum::python {
namespace {

/// Shared by all work that runs without the GIL. A child forked in the middle of such work would
/// inherit its locks, and an exit would destroy what it reads.
std::shared_timed_mutex gate;
Cancellation exiting;
Cancellation interrupted;
struct sigaction python_action;
thread_local PyThreadState* sleeping_state = nullptr;

/// An exiting Python ends any other thread that wants the GIL by unwinding it, which aborts the
/// process if C++ is on the way. So the thread waits here instead, as Python 3.14's own do.
void park_if_exiting(FunctionRef<void()> needs_gil) {
  try {
    needs_gil();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

void leave_python() {
  sleeping_state = PyEval_SaveThread();
  gate.lock_shared();
}

void enter_python() {
  gate.unlock_shared();
  park_if_exiting([] { PyEval_RestoreThread(std::exchange(sleeping_state, nullptr)); });
}

template <void (*kBegin)(), void (*kEnd)()>
struct Between {
  Between() { kBegin(); }
  Between(const Between&) = delete;
  Between& operator=(const Between&) = delete;
  ~Between() { kEnd(); }
};

void on_interrupt(int number, siginfo_t* details, void* context) {
  // Python hears first, so that its handler is due by the time that the work has stopped.
  if ((python_action.sa_flags & SA_SIGINFO) != 0) {
    python_action.sa_sigaction(number, details, context);
  } else {
    python_action.sa_handler(number);
  }
  interrupted.request();
}

/// While it lives, SIGINT requests `interrupted` as well as doing what it did.
class InterruptWatch {
 public:
  InterruptWatch() {
    std::construct_at(&interrupted);
    struct sigaction action {};
    sigaction(SIGINT, nullptr, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
    if (action.sa_sigaction == on_interrupt) return;
    python_action = action;
    action.sa_sigaction = on_interrupt;
    action.sa_flags |= SA_SIGINFO;
    installed_ = sigaction(SIGINT, &action, nullptr) == 0;
  }
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch() {
    if (installed_) sigaction(SIGINT, &python_action, nullptr);
  }

 private:
  bool installed_ = false;
};

void run_signal_handlers() {
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

}  // namespace

void guard_process() {
  pthread_atfork([] { gate.lock(); }, [] { gate.unlock(); }, [] { std::construct_at(&gate); });
  Py_AtExit([] {
    exiting.request();
    // What cannot be cancelled, such as waiting on a pipe, must not hold up the exit for ever.
    std::ignore = gate.try_lock_for(std::chrono::seconds(3));
  });
}

void without_gil(FunctionRef<void(const Cancellation*)> work) {
  const bool is_main = gettid() == getpid();
  while (true) {
    std::optional<InterruptWatch> watch;
    if (is_main) {
      watch.emplace();
      run_signal_handlers();
    }
    try {
      const Between<leave_python, enter_python> outside;
      return work(is_main ? &interrupted : &exiting);
    } catch (const Cancelled&) {
      watch.reset();
      run_signal_handlers();
    }
  }
}

void with_gil(FunctionRef<void()> callback) {
  const Between<enter_python, leave_python> inside;
  park_if_exiting(callback);
}

void from_any_thread(FunctionRef<void()> callback) {
  if (sleeping_state != nullptr) return with_gil(callback);
  park_if_exiting([&] {
    const nanobind::gil_scoped_acquire gil;
    callback();
  });
}

std::shared_ptr<void> keep_object(nanobind::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* kept) {
            if (nanobind::is_alive()) from_any_thread([&] { Py_DECREF(kept); });
          }};
}

nanobind::handle kept_object(const std::shared_ptr<void>& kept) {
  return static_cast<PyObject*>(kept.get());
}

}  // namespace tapetum::python
