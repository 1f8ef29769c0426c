#pragma once

#include <filesystem>
#include <string>

namespace tapetum {

/// What the environment says about the hub, read as the huggingface_hub package reads it.
struct HubSettings {
  /// Without a trailing slash.
  std::string endpoint;
  std::filesystem::path cache;
  bool offline = false;
  bool symlinks = true;
  /// How long a request may go without progress.
  int metadata_timeout_s = 0;
  int download_timeout_s = 0;
  /// Empty for the system's own certificates.
  std::string ca_bundle;
  std::string ca_folder;

  static HubSettings from_environment();
};

/// The user's access token, or an empty string. Throws ModelError if it cannot be sent.
std::string hub_token();

}  // namespace tapetum
