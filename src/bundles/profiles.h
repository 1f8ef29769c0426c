#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bundles/document.h"

namespace tapetum::bundles {

using Variables = std::map<std::string, std::string>;

/// One way to serve a bundle: `serve`, with one of `serve_profiles` laid over it.
struct Profile {
  std::string name;
  std::string description;
  std::string hardware;
  int chips = 1;
  std::optional<int> port;
  /// For uvicorn.
  std::vector<std::string> args;
  /// The mesh's name and shape, and then its own `env`.
  Variables environment;
};

/// Reads `serve`, `serve_profiles`, `default_profile` and `runtime.mesh_shape_env` from `owner`.
/// The default comes first.
std::vector<Profile> read_profiles(const Field& owner);

/// Refuses the keys there that the schema does not have.
void refuse_unknown_serve_keys(const Field& owner);

/// Lower-case letters and digits and, after the first, any of "._-".
std::string read_slug(const Field& field);

}  // namespace tapetum::bundles
