#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"

namespace tapetum::test {

/// Matches a callable that throws `Kind` with `words` in its message.
template <class Kind>
auto Fails(const std::string& words) {
  return testing::ThrowsMessage<Kind>(testing::HasSubstr(words));
}

}  // namespace tapetum::test
