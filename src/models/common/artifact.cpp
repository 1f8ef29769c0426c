#include "models/common/artifact.h"

#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "hub/folders.h"
#include "models/common/config.h"

namespace tapetum {

void check_artifact_version(const std::filesystem::path& graph) {
  std::string manifest = graph.native();
  if (!manifest.ends_with(kArtifactGraph)) return;
  manifest.replace(manifest.size() - kArtifactGraph.size(), std::string::npos, kArtifactManifest);
  if (!is_file(manifest)) return;
  // winml's manifests have no such key, and its graphs are plain ONNX.
  const int64_t version = ModelConfig::read(manifest).integer(
      kArtifactVersionKey, kArtifactVersion, {1, std::numeric_limits<int32_t>::max()});
  if (version > kArtifactVersion) {
    fail<ModelError>(
        "{} is of artifact version {}, but this Tapetum supports version {}; upgrade Tapetum, or "
        "build the model again with --rebuild",
        quote(manifest), version, kArtifactVersion);
  }
}

}  // namespace tapetum
