#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bundles/profiles.h"
#include "hub/repository.h"

namespace tapetum::bundles {

inline constexpr const char* kBundleManifest = "tt_kernel_manifest.json";

/// A packaged bundle, whether Tapetum or tt-model made it.
struct Bundle {
  std::filesystem::path folder;
  /// All of its tt_kernel_manifest.json.
  Field root;
  std::string name;
  /// Where `push` sends it. Empty if it does not say.
  std::string repo;
  std::string weights;
  /// Empty if they are not pinned.
  std::string weights_revision;
  std::string app;
  /// The default first.
  std::vector<Profile> profiles;

  /// An empty name means the default. Throws InputError if there is none such.
  const Profile& profile(const std::string& wanted) const;
};

/// Throws InputError, naming the key, if it is not a bundle of schema 5.1.
Bundle read_bundle(const std::filesystem::path& manifest);

/// The bundle whose manifest or folder `name` is, or that is alone in that folder. Absent if there
/// is none, and InputError for a tt-model.yaml, which must be packaged first.
std::optional<Bundle> find_local_bundle(const std::string& name);

/// The same, or else the bundle that `name` is on the hub, of which only the manifest is fetched.
std::optional<Bundle> find_bundle(const std::string& name, const RepositoryOptions& options,
                                  const Observer& observer);

}  // namespace tapetum::bundles
