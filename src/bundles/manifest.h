#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bundles/profiles.h"

/// Bundles, in the form of Tenstorrent's tt-model: a model's pinned weights, the ways to serve it,
/// its card and its image.
namespace tapetum::bundles {

inline constexpr const char* kSchema = "5.1";

/// Some files to ship, and where they come from.
struct CodeSource {
  /// A folder, or a map with the `repo` and `ref` of a git repository.
  Field root;
  std::vector<Field> paths;
};

/// An authored tt-model.yaml, all of which has been checked.
struct Manifest {
  std::filesystem::path file;
  Field root;
  std::string name;
  /// The default first.
  std::vector<Profile> profiles;
  /// tt-metal's first.
  std::vector<CodeSource> code;
  /// As in "module:attribute".
  std::string app;
};

/// Throws InputError, naming the key and its line. It looks at no other file.
Manifest read_manifest(const std::filesystem::path& file);

/// Whether the ASGI app is Tapetum's own.
bool is_our_app(std::string_view app);

std::string read_hub_id(const Field& field);

}  // namespace tapetum::bundles
