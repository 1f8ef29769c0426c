#pragma once

#include <filesystem>
#include <string_view>

/// What loading knows of the folders that `tapetum build` writes; docs/onnx-models.md has the rest.
namespace tapetum {

inline constexpr int kArtifactVersion = 1;
inline constexpr const char* kArtifactVersionKey = "tapetum_artifact_version";

/// In a folder that holds several roles, each name has its role and "_" in front.
inline constexpr std::string_view kArtifactGraph = "model.onnx";
inline constexpr std::string_view kArtifactManifest = "build_manifest.json";

/// Throws ModelError if `graph` has a manifest that is damaged or of a later version than ours.
void check_artifact_version(const std::filesystem::path& graph);

}  // namespace tapetum
