#include "bundles/push.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "bundles/programs.h"
#include "hub/names.h"

namespace tapetum::bundles {
namespace {

// The repository is made public last, so that a failed upload shows nobody half a bundle.
constexpr const char* kUploader = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
import json, pathlib
try:
    import huggingface_hub as hub
except ImportError:
    sys.exit(f"{sys.executable} has no huggingface_hub; pip install it, or set TAPETUM_PYTHON")
folder, usual, repo, visibility = pathlib.Path(sys.argv[1]), *sys.argv[2:]
try:
    files = {
        path.relative_to(folder).as_posix(): path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not path.relative_to(folder).parts[0].startswith(".")
    }
    if "README.md" in files:
        lines = (f"    tapetum serve {name}\n".encode() for name in (usual, repo))
        files["README.md"] = files["README.md"].read_bytes().replace(*lines)
    if visibility == "published":
        card = hub.ModelCard(files["README.md"].decode())
        card.data.tags = list(dict.fromkeys([*(card.data.tags or []), "tt-model-catalog"]))
        files["README.md"] = str(card).encode()
    api = hub.HfApi()
    api.create_repo(repo, private=True, exist_ok=True)
    before = api.model_info(repo)
    ours = ("code/", "image/", "wheels/", "requirements.")
    old = [sibling.rfilename for sibling in before.siblings or []]
    changes = [hub.CommitOperationAdd(name, contents) for name, contents in files.items()]
    changes += [hub.CommitOperationDelete(n) for n in old if n.startswith(ours) and n not in files]
    commit = api.create_commit(repo, changes, commit_message="Push the bundle")
    if visibility != "unchanged":
        api.update_repo_settings(repo, private=False)
except Exception as error:
    status = getattr(getattr(error, "response", None), "status_code", None)
    advice = "; log in with 'hf auth login', or set HF_TOKEN" if status in (401, 403) else ""
    sys.exit(" ".join(f"{type(error).__name__}: {error}".split()) + advice)
private = bool(before.private) and visibility == "unchanged"
print("\npushed", json.dumps({"repo": repo, "revision": commit.oid, "private": private}))
)";

}  // namespace

Json push(const Bundle& bundle, const PushOptions& options) {
  const std::string& repo = options.repo.empty() ? bundle.repo : options.repo;
  if (repo.empty()) fail<InputError>("the bundle does not say where it goes; add --repo ORG/NAME");
  if (!is_hub_id(repo)) fail<InputError>("--repo {} must be ORG/NAME", quote(repo));
  for (const char* key : {"performance", "limitations"}) {
    const Field section = bundle.root["container"]["card"][key];
    if (options.publish && (!section || trim(section.text()).empty())) {
      fail<InputError>("--publish needs card.{} in the manifest; add it and package again", key);
    }
  }
  const char* visibility = options.publish       ? "published"
                           : options.make_public ? "public"
                                                 : "unchanged";
  const Outcome outcome =
      run_program({python_program(), "-c", kUploader, bundle.folder, bundle.repo, repo, visibility},
                  options.cancellation, {{"HF_HUB_DISABLE_PROGRESS_BARS", "1"}});
  constexpr std::string_view kMark = "\npushed ";
  const size_t mark = outcome.output.rfind(kMark);
  if (!outcome.succeeded || mark == std::string::npos) {
    fail<Error>("cannot push to {}: {}", repo, outcome.last_lines(1));
  }
  const std::string rest = outcome.output.substr(mark + kMark.size());
  return parse_json(rest.substr(0, rest.find('\n')), "the hub client's answer");
}

}  // namespace tapetum::bundles
