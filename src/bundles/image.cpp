#include "bundles/image.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "bundles/programs.h"

namespace tapetum::bundles {
namespace {

namespace fs = std::filesystem;

constexpr const char* kImageBase = R"(# Written by `tapetum package`. Build it from this folder.
FROM docker.io/library/ubuntu:{ubuntu}
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates python3-venv \
 && rm -rf /var/lib/apt/lists/* \
 && python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv \
 && UV_PYTHON_INSTALL_DIR=/opt/python /opt/uv/bin/uv venv --python {python} /opt/venv \
 && install --directory --mode 1777 /hf /cache /weight-cache /tensor-cache
ENV PATH=/opt/venv/bin:$PATH PYTHONPATH={code} HOME=/cache HF_HOME=/hf
COPY {requirements} /opt/bundle/
{wheels}RUN cd /opt/bundle && /opt/uv/bin/uv pip install --no-cache --python /opt/venv -r {requirements}{wheel}
COPY code {code}
WORKDIR {code}
USER 1000

)";

/// As in "tapetum" for "Tapetum[tenstorrent]>=0.1".
std::string package_name(const std::string& requirement) {
  return to_lower(requirement.substr(0, requirement.find_first_of("[<>=!~;@ ")));
}

/// As in "[tenstorrent]", if the manifest asks for that of Tapetum.
std::string our_extras(const Manifest& manifest) {
  for (const Field& package : manifest.root["runtime"]["packages"].items()) {
    const std::string line = package.line();
    const size_t open = line.find('[');
    if (package_name(line) == "tapetum" && open != std::string::npos) {
      return line.substr(open, line.find(']') + 1 - open);
    }
  }
  return "";
}

std::string env_line(const std::string& name, const std::string& value) {
  std::string escaped;
  for (const char letter : value) {
    if (letter == '"' || letter == '\\' || letter == '$') escaped += '\\';
    escaped += letter;
  }
  return fmt::format("ENV {}=\"{}\"\n", name, escaped);
}

void run_step(const std::vector<std::string>& words, const Cancellation* cancellation) {
  const Outcome outcome = run_program(words, cancellation);
  if (outcome.succeeded) return;
  fail<Error>("{} {} failed; --builder none makes the bundle without an image\n  {}", words[0],
              words[1], outcome.last_lines(12));
}

}  // namespace

std::vector<Check> checks_of(const Manifest& manifest) {
  const size_t colon = manifest.app.find(':');
  std::vector<Check> checks = {
      {manifest.root["runtime"]["app"],
       fmt::format("import {} as module; module.{}", manifest.app.substr(0, colon),
                   manifest.app.substr(colon + 1))}};
  for (const Field& statement : manifest.root["verify"].items()) {
    checks.push_back({statement, statement.text()});
  }
  return checks;
}

std::string write_requirements(const Manifest& manifest, const std::string& wheel) {
  const bool ours = is_our_app(manifest.app);
  // tt-model would build ttnn from tt-metal's source; the published wheel stands in for that.
  std::vector<std::string> lines = {"uvicorn"};
  if (!ours) lines.insert(lines.end(), {"fastapi", "pillow", "pydantic>=2", "ttnn"});
  for (const Field& package : manifest.root["runtime"]["packages"].items()) {
    const std::string line = package.line();
    // The Containerfile installs the wheel. Under the name alone, an index may offer something
    // else.
    if (package_name(line) == "tapetum" && (ours || !wheel.empty())) continue;
    if (std::count(lines.begin(), lines.end(), line) == 0) lines.push_back(line);
  }
  return join(lines, "\n") + '\n';
}

std::string write_containerfile(const Manifest& manifest, const Bundle& bundle) {
  const Field source = manifest.root["source"];
  const bool has_wheel = is_our_app(manifest.app) || fs::exists(bundle.folder / "wheels");
  const std::string wheel = fmt::format(R"sh( "$(ls ./wheels/*.whl){}")sh", our_extras(manifest));
  std::string text =
      fmt::format(fmt::runtime(kImageBase), fmt::arg("ubuntu", source["ubuntu"].line()),
                  fmt::arg("python", source["python"].line()), fmt::arg("code", kCodeInImage),
                  fmt::arg("requirements", manifest.root["runtime"]["lock"] ? "requirements.lock"
                                                                            : "requirements.txt"),
                  fmt::arg("wheel", has_wheel ? wheel : std::string()),
                  fmt::arg("wheels", has_wheel ? "COPY wheels /opt/bundle/wheels\n" : ""));
  // In this form no shell reads the words.
  for (const Check& check : checks_of(manifest)) {
    text += "RUN " + dump_json(Json::array({"python", "-c", check.statement})) + '\n';
  }

  const Profile& profile = bundle.profiles.front();
  text += "\n# The default profile, for when nothing else sets these.\n";
  text += env_line("HF_MODEL", bundle.weights);
  text += env_line("TT_MODEL_WEIGHTS_REVISION", bundle.weights_revision);
  // Another profile replaces the command, but would inherit an ENV that it does not set itself.
  Json command = Json::array();
  for (const auto& variable : profile.environment) {
    if (std::all_of(bundle.profiles.begin(), bundle.profiles.end(), [&](const Profile& other) {
          return other.environment.contains(variable.first);
        })) {
      text += env_line(variable.first, variable.second);
      continue;
    }
    if (command.empty()) command.push_back("env");
    command.push_back(variable.first + '=' + variable.second);
  }
  const std::string port = std::to_string(profile.port.value_or(20000));
  for (const char* word : {"python", "-m", "uvicorn", "--host", "0.0.0.0", "--port", port.c_str(),
                           "--lifespan", "on"}) {
    command.push_back(word);
  }
  for (const std::string& word : profile.args) command.push_back(word);
  command.push_back(manifest.app);
  return text + fmt::format("EXPOSE {}\nCMD {}\n", port, dump_json(command));
}

std::string choose_builder(const std::string& wanted, const Cancellation* cancellation) {
  if (wanted == "none") return "";
  for (const char* builder : {"docker", "podman", "buildah"}) {
    if (wanted != "auto" && wanted != builder) continue;
    const Outcome outcome = run_program({builder, "info"}, cancellation);
    if (outcome.succeeded) return builder;
    if (wanted == builder) fail<Error>("{} does not work here: {}", builder, outcome.last_lines(1));
  }
  if (wanted == "auto") return "";
  fail<InputError>("--builder must be auto, docker, podman, buildah or none; not {}",
                   quote(wanted));
}

void build_image(const std::string& builder, const fs::path& folder, const std::string& tag,
                 const Cancellation* cancellation) {
  run_step({builder, builder == "buildah" ? "bud" : "build", "--file", folder / "Containerfile",
            "--tag", tag, folder},
           cancellation);
}

std::string save_image(const std::string& builder, const std::string& tag, const fs::path& to,
                       const fs::path& scratch, const Cancellation* cancellation) {
  if (builder == "buildah") {
    run_step({builder, "push", tag, fmt::format("oci:{}:{}", to.native(), tag)}, cancellation);
  } else if (builder == "podman") {
    run_step({builder, "save", "--format", "oci-dir", "--output", to, tag}, cancellation);
  } else {
    run_step({builder, "save", "--output", scratch / "image.tar", tag}, cancellation);
    fs::create_directories(to);
    run_step({"tar", "--extract", "--file", scratch / "image.tar", "--directory", to},
             cancellation);
  }
  if (!fs::exists(to / "index.json")) {
    fail<Error>("{} did not save the image as an OCI layout; Docker does since version 25",
                builder);
  }
  const Field manifests = Field::read_json(to / "index.json")["manifests"];
  if (manifests.items().empty()) manifests.refuse("is empty");
  return manifests.items().front()["digest"].line();
}

}  // namespace tapetum::bundles
