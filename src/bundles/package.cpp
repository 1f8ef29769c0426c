#include "bundles/package.h"

#include <fmt/chrono.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "base/version.h"
#include "bundles/card.h"
#include "bundles/code.h"
#include "bundles/draft.h"
#include "bundles/image.h"
#include "bundles/programs.h"
#include "hub/etag.h"
#include "hub/folders.h"
#include "hub/names.h"

namespace tapetum::bundles {
namespace {

namespace fs = std::filesystem;

void check_target(const fs::path& target, const Manifest& manifest, const PackageOptions& options) {
  const fs::path& wheel = options.wheel;
  const std::string wheel_name = wheel.filename();
  const bool is_plain = wheel_name.find_first_of(" \n#[") == std::string::npos;
  if (!wheel.empty() && !(is_file(wheel) && wheel.extension() == ".whl" && is_plain)) {
    fail<InputError>("--wheel {} is not a wheel; scripts/dist makes one", quote(wheel.native()));
  }
  if (!fs::exists(target)) return;
  const fs::path inner = fs::canonical(manifest.file).lexically_relative(fs::canonical(target));
  if (!is_file(target / kBundleManifest) || *inner.begin() != "..") {
    fail<InputError>("{} exists, and is not just a bundle; choose another --out",
                     quote(target.native()));
  }
  if (!options.overwrite) fail<Error>("{} exists; --overwrite replaces it", quote(target.native()));
}

Json pin_weights(const Field& weights, const PackageOptions& options) {
  Json pointer = weights.is_map() ? weights.json() : Json{{"repo", weights.line()}};
  const std::string revision =
      weights.is_map() && weights["revision"] ? weights["revision"].line() : "";
  if (is_sha1(revision)) return pointer;
  try {
    // By its address, so that a folder of the same name cannot stand in for it.
    const std::string page = "https://huggingface.co/" + pointer["repo"].get<std::string>();
    pointer["revision"] =
        Repository::open(page, {.revision = revision, .offline = options.offline}, options.observer)
            .commit();
  } catch (const ModelError& error) {
    fail<ModelError>("{} cannot be pinned: {}", weights.place(), error.what());
  }
  return pointer;
}

Json describe_image(const Manifest& manifest, const Json& weights) {
  const Field image = manifest.root["image"];
  const std::string digest = sha256_of_text(dump_json(manifest.root.json()) + dump_json(weights));
  return {{"registry", image["registry"] ? image["registry"].line() : "hf"},
          {"repository", image["repository"] ? image["repository"].line() : manifest.name},
          {"tag", fmt::format("tt-model/{}:{}", manifest.name, digest.substr(0, 12))},
          {"digest", nullptr}};
}

/// The published form of the manifest, as tt-model reads it.
Json publish(const Manifest& manifest, const Json& weights) {
  const Field& root = manifest.root;
  Json container = {{"image", describe_image(manifest, weights)}};
  for (const char* key :
       {"kind", "runtime", "serve", "serve_profiles", "default_profile", "verify", "card"}) {
    if (root[key]) container[key] = root[key].json();
  }
  if (root["serve_profiles"].items().empty()) {
    container["serve_profiles"] = Json::array({{{"name", manifest.profiles.front().name}}});
  }
  container["code_dir"] = "code";
  container["built"] = {{"repo", root["repo"].line()}, {"image", nullptr}, {"verified", nullptr}};
  const Field metal = root["source"]["tt_metal"];
  return {{"schema_version", kSchema},
          {"name", manifest.name},
          {"tt_metal_version", metal.is_map() ? metal["ref"].line() : "unknown"},
          {"arch", root["arch"].text()},
          {"device_count", manifest.profiles.front().chips},
          {"producer",
           {{"tt_kernel_version", fmt::format("tapetum {}", version())},
            {"created_at", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))}}},
          {"weights", weights},
          {"container", container}};
}

void save_manifest(const Json& published, const fs::path& folder) {
  write_file_atomically(folder / kBundleManifest, dump_json(published, 2) + '\n');
}

void write_files(const Manifest& manifest, const fs::path& folder, const fs::path& wheel) {
  if (!wheel.empty()) {
    fs::create_directories(folder / "wheels");
    fs::copy_file(wheel, folder / "wheels" / wheel.filename());
  }
  if (const Field lock = manifest.root["runtime"]["lock"]) {
    const fs::path file = locate(manifest, lock);
    if (!is_file(file)) lock.refuse("must name a file, not a folder");
    fs::copy_file(file, folder / "requirements.lock");
  } else {
    write_file_atomically(folder / "requirements.txt",
                          write_requirements(manifest, wheel.filename()));
  }
  const Bundle bundle = read_bundle(folder / kBundleManifest);
  write_file_atomically(folder / "README.md", write_card(bundle));
  write_file_atomically(folder / "Containerfile", write_containerfile(manifest, bundle));
}

/// With no image to run them in, they run on a copy of the code, which stands for the image's.
void verify_on_host(const Manifest& manifest, const Draft& draft,
                    const Cancellation* cancellation) {
  const fs::path code = draft.scratch() / "verified";
  fs::copy(draft.folder() / "code", code, fs::copy_options::recursive);
  const std::string runner =
      "import os, sys; code, statement = sys.argv[1:]; del sys.argv[1:]; os.chdir(code); "
      "sys.path.insert(0, code); exec(statement, {'__name__': '__main__'})";
  for (auto [origin, statement] : checks_of(manifest)) {
    // Relative to the working folder, so that no character of the real path needs quoting.
    for (size_t at = 0; (at = statement.find(kCodeInImage, at)) != std::string::npos;) {
      statement.replace(at, std::string_view(kCodeInImage).size(), ".");
    }
    const Outcome outcome =
        run_program({python_program(), "-c", runner, code, statement}, cancellation,
                    {{"HF_HUB_OFFLINE", "1"}, {"PYTHONOPTIMIZE", ""}});
    if (outcome.succeeded) continue;
    fail<Error>(
        "{} fails: {}\nWithout an image it ran on {}; TAPETUM_PYTHON names another Python, and "
        "--no-verify leaves the checks out",
        origin.place(), outcome.last_lines(1), printable(python_program()));
  }
}

/// Empty if there is to be no image, which the user then hears of unless they chose it.
std::string builder_for(const Manifest& manifest, const PackageOptions& options) {
  const bool lacks_wheel = is_our_app(manifest.app) && options.wheel.empty();
  if (lacks_wheel && options.builder == "auto") {
    options.observer.warn("the bundle gets no image, which would need Tapetum's --wheel");
    return "";
  }
  std::string builder = choose_builder(options.builder, options.observer.cancellation);
  if (lacks_wheel && !builder.empty()) {
    fail<InputError>("the image needs Tapetum itself; add --wheel, which scripts/dist makes");
  }
  if (builder.empty() && options.builder == "auto") {
    options.observer.warn("the bundle gets no image, as none of docker, podman and buildah works");
  }
  return builder;
}

Json make_bundle(const Manifest& manifest, const fs::path& target, const PackageOptions& options) {
  const Cancellation* cancellation = options.observer.cancellation;
  const auto step = [&](const std::string& what) {
    if (options.on_step) options.on_step(what);
  };
  check_local_code(manifest);
  check_target(target, manifest, options);
  const std::string builder = builder_for(manifest, options);
  Json published = publish(manifest, pin_weights(manifest.root["weights"], options));
  Json& container = published["container"];
  Json& built = container["built"];

  Draft draft(target);
  step("Gathering the code");
  built["sources"] = gather_code(manifest, draft.folder() / "code", draft.scratch(), cancellation);
  save_manifest(published, draft.folder());
  write_files(manifest, draft.folder(), options.wheel);
  if (!builder.empty()) {
    step(fmt::format("Building the image with {}", builder));
    const std::string tag = container["image"]["tag"];
    build_image(builder, draft.folder(), tag, cancellation);
    built.update({{"image", tag}, {"verified", "image"}});
    if (container["image"]["registry"] == "hf") {
      container["image"]["digest"] =
          save_image(builder, tag, draft.folder() / "image", draft.scratch(), cancellation);
    }
  } else if (options.verify) {
    step("Running the checks");
    verify_on_host(manifest, draft, cancellation);
    built["verified"] = "host";
  }
  save_manifest(published, draft.folder());
  throw_if_cancelled(cancellation);
  draft.commit();
  return published;
}

}  // namespace

Json package(const PackageOptions& options) {
  const Manifest manifest = read_manifest(options.manifest);
  const fs::path target = options.out / manifest.name;
  Json published;
  try {
    published = make_bundle(manifest, target, options);
  } catch (const fs::filesystem_error& error) {
    fail<Error>("cannot make {}: {} ({})", quote(target.native()), error.code().message(),
                printable(error.path1().native()));
  }
  const Json& built = published["container"]["built"];
  Json report = {{"name", manifest.name},
                 {"path", target.native()},
                 {"weights", published["weights"]["repo"]},
                 {"revision", published["weights"]["revision"]},
                 {"image", built["image"]},
                 {"verified", built["verified"]}};
  for (const Profile& profile : manifest.profiles) report["profiles"].push_back(profile.name);
  return report;
}

}  // namespace tapetum::bundles
