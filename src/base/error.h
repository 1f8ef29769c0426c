#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace tapetum {

/// Every failure that Tapetum reports. The message says where, what was wrong and what to try.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller's file, argument or request is at fault.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A model cannot be found, read or compiled.
class ModelError : public Error {
 public:
  using Error::Error;
};

/// A model's files could be put together in several equally good ways.
class AmbiguousModel : public ModelError {
 public:
  using ModelError::ModelError;
};

/// A loaded model failed while it ran.
class InferenceError : public Error {
 public:
  using Error::Error;
};

/// The caller asked for the work to stop.
class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}
};

template <class Kind, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Kind(fmt::format(format, std::forward<Args>(args)...));
}

/// The system's words for an errno value.
std::string system_reason(int code);

}  // namespace tapetum
