#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bundles/bundle.h"
#include "bundles/manifest.h"

/// The bundle's container image, which another program builds.
namespace tapetum::bundles {

/// Where the image has the bundle's code.
inline constexpr const char* kCodeInImage = "/opt/tt-metal";

/// A Python statement that must pass, and the part of the manifest that asks for it.
struct Check {
  Field origin;
  std::string statement;
};

/// That the app can be imported, and then the manifest's `verify`.
std::vector<Check> checks_of(const Manifest& manifest);

/// What pip installs in the image. `wheel` is the file of Tapetum's there, if the bundle has one.
std::string write_requirements(const Manifest& manifest, const std::string& wheel);
std::string write_containerfile(const Manifest& manifest, const Bundle& bundle);

/// `wanted` is docker, podman or buildah, and Error is thrown unless it works; or "auto", for the
/// first of them that does; or "none". Empty if there is to be no image.
std::string choose_builder(const std::string& wanted, const Cancellation* cancellation);

/// Builds the Containerfile in `folder`, which runs the checks. Throws Error if that fails.
void build_image(const std::string& builder, const std::filesystem::path& folder,
                 const std::string& tag, const Cancellation* cancellation);
/// Saves it as an OCI layout in the folder `to`, and returns its digest.
std::string save_image(const std::string& builder, const std::string& tag,
                       const std::filesystem::path& to, const std::filesystem::path& scratch,
                       const Cancellation* cancellation);

}  // namespace tapetum::bundles
