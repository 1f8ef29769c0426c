#include "bundles/bundle.h"

#include "base/error.h"
#include "base/text.h"
#include "bundles/manifest.h"
#include "hub/folders.h"
#include "hub/names.h"

namespace tapetum::bundles {

namespace fs = std::filesystem;

const Profile& Bundle::profile(const std::string& wanted) const {
  std::vector<std::string> names;
  for (const Profile& each : profiles) {
    if (wanted.empty() || each.name == wanted) return each;
    names.push_back(each.name);
  }
  fail<InputError>("the bundle {} has no profile {}; it has {}", name, quote(wanted), join(names));
}

Bundle read_bundle(const fs::path& manifest) {
  const Field root = Field::read_json(manifest);
  root["schema_version"].one_of({kSchema});
  const Field weights = root["weights"];
  const Field container = root["container"];
  const Field repo = container["built"]["repo"];
  const Field app = container["runtime"]["app"];
  return {.folder = manifest.has_parent_path() ? manifest.parent_path() : ".",
          .root = root,
          .name = read_slug(root["name"]),
          .repo = repo ? read_hub_id(repo) : "",
          .weights = read_hub_id(weights[weights["repo"] ? "repo" : "repo_id"]),
          .weights_revision = weights["revision"] ? weights["revision"].line() : "",
          .app = app ? app.line() : "",
          .profiles = read_profiles(container)};
}

std::optional<Bundle> find_local_bundle(const std::string& name) {
  const fs::path path = expand_home(name);
  if (is_file(path) && path.filename() == kBundleManifest) return read_bundle(path);
  if (is_file(path / kBundleManifest)) return read_bundle(path / kBundleManifest);
  const fs::path authored = is_folder(path) ? path / "tt-model.yaml" : path;
  const bool is_model = is_file(path / "config.json");

  std::vector<std::string> inside;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    if (!is_model && is_file(entry->path() / kBundleManifest)) inside.push_back(entry->path());
  }
  if (inside.size() == 1) return read_bundle(fs::path(inside.front()) / kBundleManifest);
  if (!inside.empty()) {
    fail<InputError>("{} holds several bundles; name one of {}", quote(name),
                     printable(join(inside)));
  }
  if (!is_model && is_file(authored) &&
      (authored.extension() == ".yaml" || authored.extension() == ".yml")) {
    fail<InputError>("{} describes a bundle, but is not one; make it with 'tapetum package'",
                     quote(authored.native()));
  }
  return std::nullopt;
}

std::optional<Bundle> find_bundle(const std::string& name, const RepositoryOptions& options,
                                  const Observer& observer) {
  const fs::path path = expand_home(name);
  if (is_folder(path) || is_file(path)) {
    std::optional<Bundle> local = find_local_bundle(name);
    if (local && !options.revision.empty()) {
      observer.warn(fmt::format("{} pins its weights, so the revision is ignored", quote(name)));
    }
    return local;
  }
  if (pinned_commit(name)) return std::nullopt;
  const auto manifest = Repository::open(name, options, observer).find(kBundleManifest);
  return manifest ? std::optional(read_bundle(*manifest)) : std::nullopt;
}

}  // namespace tapetum::bundles
