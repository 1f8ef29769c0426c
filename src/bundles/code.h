#pragma once

#include <filesystem>

#include "base/cancellation.h"
#include "bundles/manifest.h"

namespace tapetum::bundles {

/// A file or folder that the manifest names: beside the manifest or, failing that and as tt-model
/// has it, in the working folder. Throws InputError if it is in neither.
std::filesystem::path locate(const Manifest& manifest, const Field& path);

/// Throws InputError unless every path that is to come from a local folder is there.
void check_local_code(const Manifest& manifest);

/// Copies the code into `to`, fetching what is in git into `scratch` first. Returns the `repo`,
/// `ref` and `sha` of each repository fetched.
Json gather_code(const Manifest& manifest, const std::filesystem::path& to,
                 const std::filesystem::path& scratch, const Cancellation* cancellation);

}  // namespace tapetum::bundles
