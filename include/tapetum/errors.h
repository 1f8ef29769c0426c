#pragma once

#include <stdexcept>

#include "tapetum/export.h"

namespace tapetum::v1 {

/// Every failure that Tapetum reports. The message says where, what was wrong and what to try.
class TAPETUM_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller's argument or file is at fault.
class TAPETUM_API InputError : public Error {
 public:
  using Error::Error;
};

/// A model cannot be found, read or compiled.
class TAPETUM_API ModelError : public Error {
 public:
  using Error::Error;
};

/// A loaded model failed while it ran.
class TAPETUM_API InferenceError : public Error {
 public:
  using Error::Error;
};

/// The model has been closed.
class TAPETUM_API ClosedError : public Error {
 public:
  using Error::Error;
};

/// The call's Cancellation was requested.
class TAPETUM_API Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace tapetum::v1
