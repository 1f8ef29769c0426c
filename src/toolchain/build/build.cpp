#include "toolchain/build/build.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "base/environment.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/version.h"
#include "compiler/rewrite.h"
#include "formats/onnx/writer.h"
#include "hub/etag.h"
#include "hub/folders.h"
#include "models/common/artifact.h"
#include "toolchain/analyze.h"
#include "toolchain/build/plan.h"
#include "toolchain/build/staging.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;

constexpr int kWinmlSchemaVersion = 1;
constexpr std::string_view kRecipeName = "winml_build_config.json";
constexpr std::string_view kAnalysisName = "analyze_result.json";
/// An artifact is up to date when these are what they would be now.
constexpr std::array kDecidingKeys = {"tapetum_version", "recipe", "analyzed", "sources"};

struct Artifact {
  const PlannedNetwork* planned;
  /// In front of each of its own files' names.
  std::string prefix;
  /// Without `files` until they are written.
  Json manifest;
  bool reused = false;

  std::string name(std::string_view base) const { return prefix + std::string(base); }
};

std::vector<std::string> files_of(const Json& manifest) {
  std::vector<std::string> names;
  const auto files = manifest.find("files");
  if (files == manifest.end() || !files->is_object()) return names;
  for (const auto& entry : files->items()) {
    // These may be deleted, so a manifest cannot point anywhere else.
    const std::string& name = entry.key();
    if (stays_inside_folder(name) && name.find('/') == std::string::npos) names.push_back(name);
  }
  return names;
}

/// An empty object unless there is a manifest of ours.
Json read_manifest(const fs::path& path) {
  try {
    const Json manifest = read_json_file(path, kMostConfigBytes);
    return manifest.contains(kArtifactVersionKey) ? manifest : Json::object();
  } catch (const InputError&) {
    return Json::object();
  }
}

bool is_within(const fs::path& inner, const fs::path& outer) {
  std::error_code ignored;
  const fs::path route = fs::relative(fs::absolute(inner, ignored), outer, ignored);
  return !route.empty() && *route.begin() != "..";
}

void write_json(const fs::path& path, const Json& json) {
  write_file_atomically(path, dump_json(json, 2) + '\n');
}

/// Without the time and the staging folder, so that equal builds give equal files.
Json analysis_of(const fs::path& graph) {
  Json report = analyze({.model = graph});
  report.erase("analysis_timestamp");
  report["metadata"]["model_path"] = graph.filename().native();
  for (Json& component : report["components"]) component["model_path"] = graph.filename().native();
  return report;
}

class Builder {
 public:
  Builder(const ModelOptions& model, const BuildOptions& options)
      : options_(options),
        cancellation_(model.observer.cancellation),
        plan_(plan_build(model, options.recipe)) {
    plan_.select(options.recipe.role, options.recipe.task);
    const bool composite = plan_.networks.size() > 1;
    plan_.select(options.submodel, "");
    check_folder();
    for (const PlannedNetwork& planned : plan_.networks) {
      artifacts_.push_back(
          {&planned, composite ? planned.recipe.role + "_" : "", start_manifest(planned)});
    }
    folder_ = options.folder.empty() ? folder_in_cache() : options.folder;
  }

  Json run() {
    for (Artifact& artifact : artifacts_) examine(artifact);
    const auto reused = [](const Artifact& artifact) { return artifact.reused; };
    if (!std::all_of(artifacts_.begin(), artifacts_.end(), reused)) write_all();
    return report();
  }

 private:
  void check_folder() const {
    const fs::path& folder = options_.folder;
    if (is_file(folder)) fail<InputError>("{} is a file; name a folder", quote(folder.native()));
    if (!folder.empty() && !plan_.local_folder.empty() && is_within(folder, plan_.local_folder)) {
      fail<InputError>(
          "{} is inside the model's folder, where its graphs would be taken for the model's own; "
          "choose another",
          quote(folder.native()));
    }
  }

  Json start_manifest(const PlannedNetwork& planned) {
    Json hashes = Json::object();
    for (const auto& paths : {plan_.settings, planned.network.sources()}) {
      for (const fs::path& path : paths) {
        const auto [entry, is_new] = sources_.try_emplace(path);
        if (is_new) entry->second = sha256_of_file(path, cancellation_);
        hashes[path.filename().native()] = entry->second;
      }
    }
    return {{kArtifactVersionKey, kArtifactVersion},
            {"schema_version", kWinmlSchemaVersion},
            {"tapetum_version", version()},
            {"source", planned.recipe.exported ? "hf" : "onnx"},
            {"model_id", plan_.model},
            {"revision", plan_.revision.empty() ? Json() : Json(plan_.revision)},
            {"role", planned.recipe.role},
            {"task", planned.recipe.task},
            {"precision", name_of(planned.recipe.precision)},
            {"recipe", to_json(planned.recipe)},
            {"analyzed", options_.analyse},
            {"sources", hashes}};
  }

  fs::path folder_in_cache() const {
    constexpr size_t kDigits = 16;
    std::string key;
    for (const Artifact& artifact : artifacts_) {
      key += dump_json(artifact.manifest["recipe"]) + dump_json(artifact.manifest["sources"]);
    }
    const auto cache = environment("XDG_CACHE_HOME");
    if (!cache && !environment("HOME")) fail<InputError>("HOME is not set; name a folder with -o");
    return (cache ? fs::path(*cache) : expand_home("~/.cache")) / "tapetum" / "artifacts" /
           sha256_of_text(key).substr(0, kDigits);
  }

  bool is_up_to_date(const Json& old, const Artifact& artifact) const {
    const auto same = [&](const char* key) {
      return old.contains(key) && old[key] == artifact.manifest[key];
    };
    const auto intact = [&](const std::string& name) {
      return is_file(folder_ / name) &&
             old["files"][name] == sha256_of_file(folder_ / name, cancellation_);
    };
    const std::vector<std::string> files = files_of(old);
    return std::all_of(kDecidingKeys.begin(), kDecidingKeys.end(), same) && !files.empty() &&
           std::all_of(files.begin(), files.end(), intact);
  }

  /// Decides between reusing what is there, replacing it and refusing to.
  void examine(Artifact& artifact) {
    if (!options_.rebuild) check_artifact_version(folder_ / artifact.name(kArtifactGraph));
    const Json old = read_manifest(folder_ / artifact.name(kArtifactManifest));
    if (!options_.rebuild && is_up_to_date(old, artifact)) {
      artifact.manifest = old;
      artifact.reused = true;
      return;
    }
    const bool same_role = old.contains("role") && old["role"] == artifact.manifest["role"];
    if (!options_.rebuild && !same_role) expect_room(artifact);
    stale_.push_back(artifact.name(kArtifactManifest));
    for (std::string& name : files_of(old)) stale_.push_back(std::move(name));
    for (const char* suffix : {"", ".data"})
      expect_not_a_source(artifact.name(kArtifactGraph) + suffix);
  }

  void expect_room(const Artifact& artifact) const {
    const auto refuse = [](const fs::path& path) {
      fail<Error>(
          "{} already exists, and is not from an earlier build of this network; choose another "
          "folder, or add --rebuild to replace it",
          quote(path.native()));
    };
    for (const auto base : {kArtifactGraph, kArtifactManifest, kRecipeName, kAnalysisName}) {
      if (is_file(folder_ / artifact.name(base))) refuse(folder_ / artifact.name(base));
    }
    for (const fs::path& original : plan_.settings) {
      const fs::path copy = folder_ / original.filename();
      if (is_file(copy) && sha256_of_file(copy, cancellation_) != sources_.at(original))
        refuse(copy);
    }
  }

  void expect_not_a_source(const std::string& name) const {
    for (const auto& [source, hash] : sources_) {
      std::error_code ignored;
      if (!fs::equivalent(source, folder_ / name, ignored)) continue;
      fail<InputError>("{} is an input, and is never overwritten; choose another folder",
                       quote(source.native()));
    }
  }

  /// Returns the names of its files, but for the manifest.
  std::vector<std::string> write_files(const Artifact& artifact, const fs::path& folder) const {
    const auto& [recipe, network] = *artifact.planned;
    // With no rules this folds constants and merges repeats, which suits every runtime.
    const Graph graph = recipe.optimise ? rewrite(network.graph(), {}) : network.graph();
    throw_if_cancelled(cancellation_);
    const fs::path model = folder / artifact.name(kArtifactGraph);
    std::vector<std::string> names;
    for (const fs::path& path :
         write_onnx(graph, model, {.float16_weights = recipe.precision == Precision::kFp16})) {
      names.push_back(path.filename());
    }
    write_json(folder / names.emplace_back(artifact.name(kRecipeName)), to_json(recipe));
    if (options_.analyse) {
      write_json(folder / names.emplace_back(artifact.name(kAnalysisName)), analysis_of(model));
    }
    for (const fs::path& original : plan_.settings) {
      write_file_atomically(folder / names.emplace_back(original.filename()),
                            read_file(original, kMostConfigBytes));
    }
    return names;
  }

  void write_all() {
    StagingFolder staging(folder_);
    std::vector<std::string> fresh;
    std::vector<std::string> manifests;
    for (Artifact& artifact : artifacts_) {
      if (artifact.reused) continue;
      artifact.manifest["final_artifact"] = artifact.name(kArtifactGraph);
      for (const std::string& name : write_files(artifact, staging.path())) {
        artifact.manifest["files"][name] = sha256_of_file(staging.path() / name, cancellation_);
        if (std::find(fresh.begin(), fresh.end(), name) == fresh.end()) fresh.push_back(name);
      }
      write_json(staging.path() / manifests.emplace_back(artifact.name(kArtifactManifest)),
                 artifact.manifest);
    }
    throw_if_cancelled(cancellation_);
    // A manifest goes first and comes last, so that it never vouches for a mixture.
    fresh.insert(fresh.end(), manifests.begin(), manifests.end());
    staging.commit(stale_, fresh);
  }

  Json report() const {
    Json rows = Json::array();
    for (const Artifact& artifact : artifacts_) {
      rows.push_back({{"role", artifact.planned->recipe.role},
                      {"status", artifact.reused ? "reused" : "built"},
                      {"path", (folder_ / artifact.name(kArtifactGraph)).native()}});
    }
    return {{"model", plan_.model},
            {"revision", plan_.revision.empty() ? Json() : Json(plan_.revision)},
            {"precision", name_of(options_.recipe.precision)},
            {"folder", folder_.native()},
            {"artifacts", rows}};
  }

  const BuildOptions& options_;
  const Cancellation* cancellation_;
  BuildPlan plan_;
  /// The hash of each.
  std::map<fs::path, std::string> sources_;
  std::vector<Artifact> artifacts_;
  fs::path folder_;
  /// The files of the artifacts that are being replaced.
  std::vector<std::string> stale_;
};

}  // namespace

Json build_artifacts(const ModelOptions& model, const BuildOptions& options) {
  return Builder(model, options).run();
}

}  // namespace tapetum
