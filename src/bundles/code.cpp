#include "bundles/code.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "bundles/programs.h"
#include "hub/folders.h"

namespace tapetum::bundles {
namespace {

namespace fs = std::filesystem;

void require_paths(const CodeSource& source, const fs::path& root) {
  for (const Field& path : source.paths) {
    if (is_file(root / path.line()) || is_folder(root / path.line())) continue;
    const std::string where = source.root.is_map() ? source.root["repo"].line() : root.native();
    path.refuse(fmt::format("names {}, which is not in {}", quote(path.line()), quote(where)));
  }
}

/// Returns the commit.
std::string fetch_from_git(const Field& root, const fs::path& folder,
                           const Cancellation* cancellation) {
  fs::create_directories(folder);
  const auto git = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"git", "-C", folder});
    // A hook's variables would point git at the user's own repository.
    const Outcome outcome = run_program(words, cancellation,
                                        {{"GIT_DIR", ".git"},
                                         {"GIT_WORK_TREE", "."},
                                         {"GIT_INDEX_FILE", ".git/index"},
                                         {"GIT_TERMINAL_PROMPT", "0"}});
    if (outcome.succeeded) return outcome.last_lines(1);
    fail<Error>("{} cannot be fetched: {}", root.place(), outcome.last_lines(3));
  };
  git({"init", "--quiet"});
  git({"fetch", "--quiet", "--depth=1", root["repo"].line(), root["ref"].line()});
  git({"checkout", "--quiet", "FETCH_HEAD"});
  return git({"rev-parse", "HEAD"});
}

/// Hidden files stay behind unless they are named, since they are where secrets are kept.
bool is_litter(const fs::path& path) {
  return path.filename().native().starts_with('.') || path.filename() == "__pycache__";
}

void copy_code(const Field& named, const fs::path& root, const fs::path& inner,
               const fs::path& to) {
  const fs::path from = root / inner;
  const fs::path real = fs::weakly_canonical(from).lexically_relative(fs::canonical(root));
  if (real.empty() || *real.begin() == "..") {
    named.refuse(
        fmt::format("would ship {}, a link that leads out of its root", quote(inner.native())));
  }
  if (is_file(from)) {
    fs::create_directories((to / inner).parent_path());
    fs::remove(to / inner);
    fs::copy_file(from, to / inner);
    return;
  }
  if (!is_folder(from) || fs::is_symlink(from)) {
    named.refuse(
        fmt::format("holds {}, which is neither a file nor a plain folder", quote(inner.native())));
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    if (!is_litter(entry.path())) copy_code(named, root, inner / entry.path().filename(), to);
  }
}

}  // namespace

fs::path locate(const Manifest& manifest, const Field& path) {
  const fs::path given = expand_home(path.line());
  for (const fs::path& place : {manifest.file.parent_path() / given, given}) {
    if (is_folder(place) || is_file(place)) return place;
  }
  path.refuse(fmt::format("names {}, which does not exist", quote(path.line())));
}

void check_local_code(const Manifest& manifest) {
  for (const CodeSource& source : manifest.code) {
    if (!source.root.is_map()) require_paths(source, locate(manifest, source.root));
  }
}

Json gather_code(const Manifest& manifest, const fs::path& to, const fs::path& scratch,
                 const Cancellation* cancellation) {
  Json fetched = Json::array();
  fs::create_directories(to);
  for (const CodeSource& source : manifest.code) {
    const bool in_git = source.root.is_map();
    // The schema demands a file of tt-metal's, but our app needs only the ttnn wheel.
    if (in_git && &source == &manifest.code.front() && is_our_app(manifest.app)) continue;
    const fs::path root =
        in_git ? scratch / fmt::format("git{}", fetched.size()) : locate(manifest, source.root);
    if (in_git) {
      const std::string commit = fetch_from_git(source.root, root, cancellation);
      fetched.push_back(source.root.json());
      fetched.back()["sha"] = commit;
      require_paths(source, root);
    }
    for (const Field& path : source.paths) copy_code(path, root, path.line(), to);
  }
  return fetched;
}

}  // namespace tapetum::bundles
