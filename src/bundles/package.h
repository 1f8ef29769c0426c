#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "base/json.h"
#include "base/observer.h"

namespace tapetum::bundles {

struct PackageOptions {
  std::filesystem::path manifest;
  /// The bundle becomes the folder of its name in this one.
  std::filesystem::path out;
  /// Tapetum's wheel, for the image. May be empty.
  std::filesystem::path wheel;
  /// As for choose_builder().
  std::string builder = "auto";
  bool verify = true;
  bool overwrite = false;
  bool offline = false;
  Observer observer;
  /// Is told of each step that may take long. May be absent.
  std::function<void(const std::string& step)> on_step;
};

/// Makes a bundle, whole or not at all, and reports its `name`, `path`, `weights`, `profiles`,
/// `image` and where it was `verified`. Throws InputError for a wrong manifest, ModelError if the
/// weights cannot be pinned, and Error if a check or the image's build fails.
Json package(const PackageOptions& options);

}  // namespace tapetum::bundles
