#include "bundles/manifest.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "bundles/card.h"
#include "hub/names.h"

namespace tapetum::bundles {
namespace {

void check_lines(const Field& list) {
  for (const Field& item : list.items()) item.line();
}

/// For what goes on another program's command line.
void check_word(const Field& field) {
  if (field.line().starts_with('-')) field.refuse("must not begin with a dash");
}

void check_version(const Field& field, std::string_view example) {
  const std::string text = field.line();
  if (text.find_first_not_of("0123456789.") == std::string::npos && text[0] != '.') return;
  field.refuse(fmt::format("must be a version, such as \"{}\"; not {}", example, quote(text)));
}

void check_inner_path(const Field& field) {
  std::string path = std::filesystem::path(field.line()).lexically_normal();
  if (path.ends_with('/')) path.pop_back();
  if (field.line().find("..") == std::string::npos && stays_inside_folder(path)) return;
  field.refuse(fmt::format("must be a relative path without \"..\", not {}", quote(field.line())));
}

void check_weights(const Field& weights) {
  if (!weights.is_map()) {
    read_hub_id(weights);
    return;
  }
  weights.allow_only({"repo", "revision", "allow_patterns", "ignore_patterns"});
  read_hub_id(weights["repo"]);
  if (weights["revision"]) weights["revision"].line();
  check_lines(weights["allow_patterns"]);
  check_lines(weights["ignore_patterns"]);
}

CodeSource read_code_source(const Field& root, const Field& paths) {
  if (root.is_map()) {
    root.allow_only({"repo", "ref", "sha"});
    check_word(root["repo"]);
    check_word(root["ref"]);
  } else {
    root.line();
  }
  if (paths.items().empty()) paths.refuse("must list at least one path");
  for (const Field& path : paths.items()) check_inner_path(path);
  return {root, paths.items()};
}

std::vector<CodeSource> read_source(const Field& source) {
  if (!source) source.refuse("is missing");
  source.allow_only({"tt_metal", "code", "extra_code", "ubuntu", "python"});
  std::vector<CodeSource> code = {read_code_source(source["tt_metal"], source["code"])};
  for (const Field& extra : source["extra_code"].items()) {
    extra.allow_only({"root", "paths"});
    code.push_back(read_code_source(extra["root"], extra["paths"]));
  }
  check_version(source["ubuntu"], "24.04");
  check_version(source["python"], "3.12");
  return code;
}

bool ships(const std::vector<CodeSource>& code, const std::string& package) {
  for (const CodeSource& source : code) {
    for (const Field& path : source.paths) {
      const std::string top = *std::filesystem::path(path.line()).lexically_normal().begin();
      if (top == package || top == package + ".py") return true;
    }
  }
  return false;
}

std::string read_app(const Field& runtime, const std::vector<CodeSource>& code) {
  runtime.allow_only({"app", "packages", "lock", "mesh_shape_env"});
  for (const Field& package : runtime["packages"].items()) check_word(package);
  if (runtime["lock"]) runtime["lock"].line();
  const Field field = runtime["app"];
  std::string app = field.line();
  const auto fits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == ':';
  };
  if (std::count(app.begin(), app.end(), ':') != 1 || app.starts_with(':') || app.ends_with(':') ||
      !std::all_of(app.begin(), app.end(), fits)) {
    field.refuse(fmt::format("must be module:attribute, not {}", quote(app)));
  }
  const std::string package = app.substr(0, app.find_first_of(".:"));
  if (package != "tapetum" && !ships(code, package)) {
    field.refuse(fmt::format("is in {}, which neither source.code nor source.extra_code ships",
                             quote(package)));
  }
  return app;
}

void check_image(const Field& image) {
  image.allow_only({"registry", "repository"});
  if (image["registry"]) check_word(image["registry"]);
  if (image["repository"]) check_word(image["repository"]);
}

}  // namespace

Manifest read_manifest(const std::filesystem::path& file) {
  const Field root = Field::read_yaml(file);
  // Another version's keys would otherwise be blamed.
  if (root["schema"]) root["schema"].one_of({kSchema});
  root.allow_only({"schema", "repo", "name", "weights", "kind", "arch", "source", "runtime",
                   "serve", "serve_profiles", "default_profile", "image", "verify", "card"});
  read_hub_id(root["repo"]);
  const std::string name = read_slug(root["name"]);
  check_weights(root["weights"]);
  if (!root["kind"] || root["kind"].text() != "tt-dit-server") {
    root["kind"].refuse(
        "must be tt-dit-server, which serves an ASGI app; vLLM's kinds need tt-model");
  }
  root["arch"].one_of({"blackhole", "wormhole_b0"});
  const std::vector<CodeSource> code = read_source(root["source"]);
  const std::string app = read_app(root["runtime"], code);
  refuse_unknown_serve_keys(root);
  const std::vector<Profile> profiles = read_profiles(root);
  check_image(root["image"]);
  for (const Field& statement : root["verify"].items()) statement.text();
  check_card(root["card"]);
  return {file, root, name, profiles, code, app};
}

bool is_our_app(std::string_view app) {
  return app == "tapetum.asgi:app" || app == "tapetum_app:app";
}

std::string read_hub_id(const Field& field) {
  std::string id = field.line();
  if (!is_hub_id(id))
    field.refuse(fmt::format("must be a hub id, as in org/name; not {}", quote(id)));
  return id;
}

}  // namespace tapetum::bundles
