#pragma once

#define TAPETUM_API __attribute__((visibility("default")))

/// Versions the binary interface. Write `tapetum::Sam`, not `tapetum::v1::Sam`.
namespace tapetum::v1 {
/// The library's own way into these classes.
struct Access;
}  // namespace tapetum::v1

// Inside the library, those words name the engine's classes.
#ifndef TAPETUM_INTERNAL
namespace tapetum {
using namespace v1;
}  // namespace tapetum
#endif
