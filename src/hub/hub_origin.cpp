#include <sys/file.h>

#include <mutex>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "hub/api.h"
#include "hub/cache.h"
#include "hub/etag.h"
#include "hub/folders.h"
#include "hub/names.h"
#include "hub/origin.h"

namespace tapetum {
namespace {

namespace fs = std::filesystem;
using Cause = Refusal::Cause;

std::string chosen_revision(const std::string& id, const RepositoryOptions& options) {
  const std::string revision(trim(options.revision));
  if (revision.empty()) {
    const bool is_model = options.kind == RepositoryKind::kModel;
    return std::string((is_model ? pinned_commit(id) : std::nullopt).value_or("main"));
  }
  if (!stays_inside_folder(revision)) {
    fail<ModelError>("{} is not a revision; give a branch, a tag or a commit", quote(revision));
  }
  return is_sha1(to_lower(revision)) ? to_lower(revision) : revision;
}

/// Closing alone would leave it locked for as long as a forked child has the descriptor.
struct BlobLock {
  ~BlobLock() { flock(file.get(), LOCK_UN); }

  Descriptor file;
};

/// Decides when to ask the hub and when to trust the cache.
class HubOrigin final : public Origin {
 public:
  HubOrigin(const std::string& id, const RepositoryOptions& options, const HubSettings& settings,
            const Observer& observer)
      : identity_{.name = id},
        revision_(chosen_revision(id, options)),
        kind_(options.kind),
        offline_(options.offline || settings.offline),
        observer_(observer),
        cache_(settings, options.kind, id),
        api_(id, options, settings, observer) {
    identity_.commit = is_sha1(revision_) ? revision_ : resolve_revision();
    identity_.folder = cache_.snapshot(identity_.commit);
  }

  const Identity& identity() const override { return identity_; }

  fs::path file(const std::string& name) override {
    const std::lock_guard guard(mutex_);
    if (is_cached(name)) return hand_out(name);
    if (cache_.known_absent(identity_.commit, name)) {
      fail<ModelError>("{} has no file {} at commit {}", quote(identity_.name), quote(name),
                       identity_.commit);
    }
    if (offline_) fail_offline(quote(name));
    fetch(describe(name, Patience::kRetry));
    return hand_out(name);
  }

  std::optional<fs::path> find(const std::string& name) override {
    const std::lock_guard guard(mutex_);
    if (is_cached(name)) return hand_out(name);
    if (offline_ || cache_only_ || cache_.known_absent(identity_.commit, name)) return std::nullopt;
    const Patience patience = current_patience();
    RemoteFile remote;
    try {
      remote = describe(name, patience);
    } catch (const Refusal& refusal) {
      if (refusal.cause() != Cause::kNoFile && refusal.cause() != Cause::kProbablyNoFile) {
        settle_for_cache(refusal, patience);
      }
      return std::nullopt;
    }
    fetch(remote);
    return hand_out(name);
  }

  std::vector<RepositoryFile> list() override {
    const std::lock_guard guard(mutex_);
    if (auto remembered = cache_.listing(identity_.commit)) return std::move(*remembered);
    if (!offline_ && !cache_only_) {
      const Patience patience = current_patience();
      try {
        std::vector<RepositoryFile> files = api_.list(identity_.commit, patience);
        cache_.remember_listing(identity_.commit, files);
        return files;
      } catch (const Refusal& refusal) {
        settle_for_cache(refusal, patience);
      }
    }
    if (!is_folder(identity_.folder)) fail_offline("any file");
    return list_folder(identity_.folder);
  }

 private:
  std::string resolve_revision() {
    const std::optional<std::string> cached = cache_.commit_of(revision_);
    if (!offline_) {
      const Patience patience = cached ? Patience::kTryOnce : Patience::kRetry;
      try {
        return api_.commit_of(revision_, patience);
      } catch (const Refusal& refusal) {
        settle_for_cache(refusal, patience);
      }
    }
    if (!cached) fail_offline("any file");
    return *cached;
  }

  /// The cache may hold all that is needed, unless this run has been getting files from the hub.
  Patience current_patience() const {
    return is_folder(identity_.folder) && !api_.has_answered() ? Patience::kTryOnce
                                                               : Patience::kRetry;
  }

  /// Rethrows, unless the request was only a try and the cache can stand in for the hub.
  void settle_for_cache(const Refusal& refusal, Patience patience) {
    if (patience == Patience::kRetry || refusal.cause() != Cause::kNoAccess) throw refusal;
    cache_only_ = true;
    observer_.warn(fmt::format("using cached files, because {}", refusal.what()));
  }

  bool is_cached(const std::string& name) const { return is_file(identity_.folder / name); }

  bool is_damaged(const std::string& name) const {
    return cache_.is_damaged(identity_.commit, name, observer_.cancellation);
  }

  void repair(const std::string& name) {
    const std::string path = quote((identity_.folder / name).native());
    if (!offline_) {
      observer_.warn(fmt::format("the cached file {} is damaged; downloading it again", path));
      const RemoteFile remote = describe(name, Patience::kRetry);
      const BlobLock lock{cache_.lock(remote.etag, observer_)};
      complete_blob(remote);
      if (!is_damaged(name)) return;
    }
    fail<ModelError>("the cached file {} is damaged; {}", path,
                     offline_ ? "run this again while online" : "delete it and run this again");
  }

  fs::path hand_out(const std::string& name) {
    if (is_damaged(name)) repair(name);
    // Not sooner, or a branch would leave a snapshot that works offline for an empty one.
    if (!offline_ && !cache_only_ && revision_ != identity_.commit) {
      cache_.remember_commit(revision_, identity_.commit);
    }
    return identity_.folder / name;
  }

  RemoteFile describe(const std::string& name, Patience patience) {
    try {
      return api_.describe(identity_.commit, name, patience);
    } catch (const Refusal& refusal) {
      if (refusal.cause() == Cause::kNoFile) cache_.remember_absent(identity_.commit, name);
      throw;
    }
  }

  void fetch(const RemoteFile& remote) {
    const BlobLock lock{cache_.lock(remote.etag, observer_)};
    if (is_cached(remote.name)) return;  // Thanks to whoever held the lock.
    complete_blob(remote);
    cache_.link(remote.etag, remote.commit, remote.name);
  }

  /// The caller holds its lock.
  void complete_blob(const RemoteFile& remote) {
    if (matches_etag(cache_.blob(remote.etag), remote.etag, observer_.cancellation)) return;
    PartialFile partial(cache_.blob(remote.etag), remote.size);
    const auto download_intact = [&] {
      api_.download(remote, partial);
      if (matches_etag(partial.path(), remote.etag, observer_.cancellation)) return true;
      partial.truncate(0);
      return false;
    };
    // What an earlier process left may be the damaged part, so that earns a second go.
    const bool resumed = partial.size() > 0;
    if (!download_intact() && !(resumed && download_intact())) {
      fail<ModelError>(
          "{} of {} does not match its hash and was discarded; try again, and check any proxy or "
          "mirror",
          quote(remote.name), quote(identity_.name));
    }
    partial.finish();
    observer_.progress(remote.name, remote.size, remote.size);
  }

  [[noreturn]] void fail_offline(const std::string& missing) const {
    const std::optional<std::string> main = cache_.commit_of("main");
    fail<ModelError>(
        "offline, and the cache does not hold {} of {} at revision {}; {} while online{}", missing,
        quote(identity_.name), quote(revision_),
        kind_ == RepositoryKind::kModel ? "run `tapetum pull` on it" : "use it once",
        main && main != identity_.commit ? ", or ask for the cached revision 'main'" : "");
  }

  Identity identity_;
  std::string revision_;
  RepositoryKind kind_;
  bool offline_;
  /// The hub failed once, so optional requests no longer wait for it.
  bool cache_only_ = false;
  Observer observer_;
  RepositoryCache cache_;
  HubApi api_;
  std::mutex mutex_;
};

}  // namespace

std::shared_ptr<Origin> open_on_hub(const std::string& id, const RepositoryOptions& options,
                                    const Observer& observer) {
  return std::make_shared<HubOrigin>(id, options, HubSettings::from_environment(), observer);
}

}  // namespace tapetum
