#include "hub/repository.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <deque>
#include <future>

#include "base/files.h"
#include "hub/mock_hub.h"
#include "hub/settings.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr const char* kWeights = "model.safetensors";
constexpr const char* kConfig = "config.json";
constexpr const char* kNested = "onnx/a b#1.onnx";

std::string read(const fs::path& path) { return read_file(path, uint64_t{1} << 24); }

std::string counting_text(size_t size) {
  std::string text;
  while (text.size() < size) text += std::to_string(text.size());
  return text.substr(0, size);
}

/// An empty home, and a mock in place of the hub.
class Hub : public testing::Test {
 protected:
  Hub() {
    for (const char* name :
         {"HF_HOME", "XDG_CACHE_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN",
          "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
          "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_HUB_DISABLE_SYMLINKS", "http_proxy",
          "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"}) {
      set(name, std::nullopt);
    }
    set("HOME", home.path());
    set("HF_ENDPOINT", hub.server.url() + "/");
    observer.on_warning = [this](const std::string& message) { warnings.push_back(message); };
  }

  ~Hub() override {
    while (!variables.empty()) variables.pop_back();
  }

  void set(const std::string& name, const std::optional<std::string>& value) {
    variables.emplace_back(name, value);
  }

  Repository open(const std::string& name = "org/name") const {
    return Repository::open(name, options, observer);
  }

  /// For matchers that expect a failure.
  std::function<void()> fetching(const std::string& file,
                                 const std::string& name = "org/name") const {
    return [=, this] { open(name).file(file); };
  }

  void answer_always(const Reply& fixed) {
    hub.server.on_reply([=](const Request&, Reply& reply) { reply = fixed; });
  }

  void forge_header(const std::string& name, const std::string& value) {
    hub.server.on_reply([=](const Request&, Reply& reply) { reply.headers[name] = value; });
  }

  /// The ranges that the storage was asked for since the last call.
  std::vector<std::string> ranges() {
    std::vector<std::string> asked;
    for (Request& request : hub.storage.take_requests()) asked.push_back(request.headers["range"]);
    return asked;
  }

  void leave_partial(const std::string& bytes) const {
    fs::create_directories(blob.parent_path());
    write_file_atomically(blob.native() + ".incomplete", bytes);
  }

  /// Changes a cached file, later than the clock's coarse ticks could hide.
  static void spoil(const fs::path& path, const std::string& bytes) {
    write_file_atomically(path, bytes);
    static int seconds = 0;
    fs::last_write_time(path, fs::last_write_time(path) + std::chrono::seconds(++seconds));
  }

  /// Starts a process that exits with 0 if it gets the right weights.
  pid_t fetch_in_child() const {
    const pid_t child = fork();
    if (child != 0) return child;
    try {
      _exit(read(open().file(kWeights)) == weights ? 0 : 1);
    } catch (const Error&) {
      _exit(2);
    }
  }

  static int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  void expect_no_trace_of_weights() const {
    EXPECT_TRUE(fs::is_empty(cached / "blobs"));
    EXPECT_FALSE(fs::is_symlink(snapshot / kWeights));
  }

  const std::string weights = counting_text(10'000);
  MockHub hub{{{kConfig, "hello\n"}, {kWeights, weights}, {kNested, "graph"}, {"empty", ""}}};
  TempFolder home;
  const fs::path cache = home / ".cache/huggingface/hub";
  const fs::path cached = cache / "models--org--name";
  const fs::path snapshot = cached / "snapshots" / MockHub::kCommit;
  const fs::path blob = cached / "blobs" / hub.etag(kWeights);
  RepositoryOptions options{.retry = {.first_wait_ms = 0}};
  Observer observer;
  std::vector<std::string> warnings;
  std::deque<ScopedVariable> variables;
};

using LocalModel = Hub;
using HubNames = Hub;
using HubCache = Hub;
using HubDownload = Hub;
using HubErrors = Hub;
using HubEnvironment = Hub;

TEST_F(LocalModel, IsAFolderOrAFileInOne) {
  const fs::path config = home.write("m/config.json", "{}");
  const fs::path shard = home.write("m/model-00001-of-00002.safetensors", "1");
  for (const std::string& name :
       {config.parent_path().native(), config.native(), shard.native(), std::string(" ~/m/\n")}) {
    const Repository model = open(name);
    EXPECT_EQ(model.file(kConfig), config);
    EXPECT_EQ(model.find(kWeights), std::nullopt);
    EXPECT_EQ(model.commit(), "");
  }
  EXPECT_THAT(fetching(kWeights, "~/m"), Fails<ModelError>("has no file 'model.safetensors'"));
}

TEST_F(LocalModel, UsesTheWeightsThatWereNamed) {
  home.write("m/model.safetensors", "usual");
  EXPECT_EQ(read(open(home.write("m/Tuned.SAFETENSORS", "tuned")).file(kWeights)), "tuned");
  EXPECT_EQ(read(open(home.write("m/tuned.pth", "pickled")).file(kWeights)), "pickled");
  EXPECT_THAT(fetching(kWeights, home.write("m/sam.zip", "")), Fails<ModelError>("is not a model"));
}

TEST_F(LocalModel, ListsFilesOutsideHiddenFolders) {
  home.write("m/onnx/a.onnx", "123");
  home.write("m/config.json", "{}");
  home.write("m/.git/HEAD", "");
  fs::create_symlink("gone", home / "m/model.safetensors");
  EXPECT_THAT(open("~/m/").list(),
              ElementsAre(RepositoryFile{kConfig, 2}, RepositoryFile{"onnx/a.onnx", 3}));
  EXPECT_THAT(fetching(kWeights, "~/m"), Fails<ModelError>("is a link to a file that is missing"));
}

TEST_F(HubNames, AMistypedPathNeverReachesTheHub) {
  home.write("models/other", "");
  const fs::path previous = fs::current_path();
  fs::current_path(home.path());
  for (const char* name : {"./sam", "../sam", "~/sam", "a/b/c", "sam", "sam/", "out/w.safetensors",
                           "models/sam", "a--b/c", ""}) {
    EXPECT_THAT(fetching(kConfig, name), Fails<ModelError>("does not exist")) << name;
  }
  fs::current_path(previous);
  EXPECT_THAT(hub.server.take_requests(), IsEmpty());
}

TEST_F(HubNames, APastedAddressGivesIdAndRevision) {
  const auto asked_for = [&](const std::string& address) {
    EXPECT_EQ(open(address).name(), "org/name");
    return hub.server.take_requests().at(0).target;
  };
  const std::string api = "/api/models/org/name/revision/";
  EXPECT_EQ(asked_for(" https://huggingface.co/org/name/?library=transformers\n"), api + "main");
  EXPECT_EQ(asked_for("hf.co/org/name/blob/v2/config.json"), api + "v2");
  EXPECT_EQ(asked_for("https://huggingface.co/org/name/tree/refs%2Fpr%2F1"), api + "refs%2Fpr%2F1");
  EXPECT_THAT(fetching(kConfig, "https://huggingface.co/spaces/org/name"),
              Fails<ModelError>("not the address of a model's page"));
}

TEST_F(HubNames, NoneLeadsOutOfTheCache) {
  for (const char* file : {"../x", "/x", "a//b", ""}) {
    EXPECT_THAT(fetching(file), Fails<ModelError>("not the name of a file inside"));
  }
  forge_header("X-Linked-ETag", "\"../../escape\"");
  EXPECT_THAT(fetching(kWeights), Fails<ModelError>("has no hash"));
  forge_header("X-Repo-Commit", "../escape");
  EXPECT_THAT(fetching(kWeights), Fails<ModelError>("is not for commit"));
  answer_always({.body = R"({"sha":"../escape"})"});
  EXPECT_THAT(fetching(kWeights), Fails<ModelError>("names no valid commit"));
  options.revision = "../escape";
  EXPECT_THAT(fetching(kWeights), Fails<ModelError>("is not a revision"));
  options.revision = MockHub::kCommit;
  answer_always({.body = R"([{"type":"file","path":"../escape","size":1}])"});
  EXPECT_THAT([&] { open().list(); }, Fails<ModelError>("without a valid name"));
  EXPECT_THAT(home.names(), IsEmpty());
}

TEST_F(HubCache, HasTheOfficialLayout) {
  const Repository model = open();
  EXPECT_EQ(model.folder(), snapshot);
  EXPECT_EQ(read(model.file(kWeights)), weights);
  EXPECT_EQ(read(model.file(kNested)), "graph");
  EXPECT_EQ(read(model.file("empty")), "");
  EXPECT_EQ(model.find("absent.json"), std::nullopt);
  // The hash is what `echo hello | git hash-object --stdin` prints.
  EXPECT_EQ(fs::read_symlink(model.file(kConfig)),
            "../../blobs/ce013625030ba8dba906f756967f9e9ca394464a");
  EXPECT_EQ(read(cached / "refs/main"), MockHub::kCommit);
  EXPECT_TRUE(fs::exists(cached / ".no_exist" / MockHub::kCommit / "absent.json"));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(HubCache, KeepsDatasetsApart) {
  options.kind = RepositoryKind::kDataset;
  EXPECT_THAT(open().file(kWeights), testing::StartsWith(cache / "datasets--org--name"));
  const std::vector<Request> requests = hub.server.take_requests();
  EXPECT_THAT(requests.front().target, testing::StartsWith("/api/datasets/org/name/"));
  EXPECT_THAT(requests.back().target, testing::StartsWith("/datasets/org/name/resolve/"));
}

TEST_F(HubCache, ServesAPinnedModelWithoutARequest) {
  const auto load = [&] {
    const Repository model = open("facebook/sam-vit-base");
    EXPECT_EQ(model.commit(), "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f");
    EXPECT_EQ(read(model.file(kWeights)), weights);
    EXPECT_EQ(model.find("absent.json"), std::nullopt);
  };
  load();
  EXPECT_THAT(hub.server.take_requests(), SizeIs(3));
  load();
  EXPECT_THAT(hub.server.take_requests(), IsEmpty());
}

TEST_F(HubCache, TakesEveryFileFromTheCommitThatWasOpened) {
  const Repository model = open();
  hub.server.take_requests();
  model.file(kWeights);
  EXPECT_THAT(hub.server.take_requests(),
              testing::Each(testing::Field(&Request::target, HasSubstr(MockHub::kCommit))));
}

TEST_F(HubCache, RemembersEachCommitsListingUnlessItIsDamaged) {
  options.revision = MockHub::kCommit;
  const std::vector<RepositoryFile> files = open().list();
  hub.server.take_requests();
  EXPECT_EQ(open().list(), files);
  EXPECT_THAT(hub.server.take_requests(), testing::IsEmpty());

  const auto listing = open().folder().parent_path().parent_path() / ".listings" /
                       (std::string(MockHub::kCommit) + ".json");
  for (const char* damage : {"{", "[]", R"({"../outside": 1})"}) {
    write_file_atomically(listing, damage);
    EXPECT_EQ(open().list(), files);
  }
}

TEST_F(HubCache, WorksOffline) {
  open().file(kConfig);
  hub.server.take_requests();
  const auto check = [&] {
    EXPECT_EQ(read(open().file(kConfig)), "hello\n");
    EXPECT_EQ(open().find(kWeights), std::nullopt);
    EXPECT_THAT(open().list(), ElementsAre(RepositoryFile{kConfig, 6}));
    EXPECT_THAT(fetching(kWeights), Fails<ModelError>("offline, and the cache does not hold"));
    EXPECT_THAT(fetching(kConfig, "org/other"), Fails<ModelError>("tapetum pull"));
  };
  for (const char* name : {"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}) {
    const ScopedVariable offline(name, "Yes");
    check();
  }
  options.offline = true;
  check();
  EXPECT_THAT(hub.server.take_requests(), IsEmpty());
}

TEST_F(HubCache, StandsInForAFailingHubAfterOneTry) {
  open().file(kConfig);
  for (const int status : {0, 401, 503}) {
    answer_always({.status = status});
    hub.server.take_requests();
    warnings.clear();
    const Repository model = open();
    EXPECT_EQ(read(model.file(kConfig)), "hello\n");
    EXPECT_EQ(model.find("optional.json"), std::nullopt);
    EXPECT_THAT(hub.server.take_requests(), SizeIs(1));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("using cached files")));
  }
  answer_always({404, {{"X-Error-Code", "RevisionNotFound"}}});
  EXPECT_THAT(fetching(kConfig), Fails<ModelError>("has no revision 'main'"));
}

TEST_F(HubCache, NeedNotBeWritableOnceItHasTheFiles) {
  open().file(kConfig);
  // Files in the way stop even root, which permissions do not.
  for (const fs::path& folder : {cache / ".locks", cached / "refs", cached / ".no_exist"}) {
    fs::remove_all(folder);
    write_file_atomically(folder, "");
  }
  EXPECT_EQ(read(open().file(kConfig)), "hello\n");
  EXPECT_EQ(open().find("absent.json"), std::nullopt);
  EXPECT_THAT(fetching(kWeights), Fails<Error>("set HF_HUB_CACHE to a writable folder"));
}

TEST_F(HubCache, ReusesASoundBlobAndReplacesAnyOther) {
  fs::remove(open().file(kWeights));
  open().file(kWeights);
  EXPECT_THAT(ranges(), SizeIs(1));

  fs::resize_file(blob, 100);
  fs::remove(snapshot / kWeights);
  EXPECT_EQ(read(open().file(kWeights)), weights);
  fs::remove(blob);
  EXPECT_EQ(read(open().file(kWeights)), weights);
}

TEST_F(HubCache, FetchesAgainWhatWasDamagedAfterwards) {
  open().file(kWeights);
  for (const std::string& damage :
       {weights.substr(0, 100), "x" + weights.substr(1), std::string()}) {
    spoil(blob, damage);
    warnings.clear();
    {
      const ScopedVariable offline("HF_HUB_OFFLINE", "1");
      EXPECT_THAT([&] { open().find(kWeights); }, Fails<ModelError>("is damaged; run this again"));
    }
    EXPECT_EQ(read(open().file(kWeights)), weights);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("is damaged; downloading it again")));
  }
  spoil(open().file(kConfig), "");
  EXPECT_EQ(read(open().file(kConfig)), "hello\n");
}

TEST_F(HubCache, KeepsCopiedWeightsAndEditedSettings) {
  spoil(open().file(kWeights), weights);
  spoil(open().file(kConfig), "edited");
  options.offline = true;
  EXPECT_EQ(read(open().file(kWeights)), weights);
  EXPECT_EQ(read(open().file(kConfig)), "edited");
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(HubCache, MendsADamagedReference) {
  open().file(kConfig);
  write_file_atomically(cached / "refs/main", "0123");
  EXPECT_EQ(read(open().file(kConfig)), "hello\n");
  EXPECT_EQ(read(cached / "refs/main"), MockHub::kCommit);
}

TEST_F(HubCache, DoesWithoutSymbolicLinks) {
  set("HF_HUB_DISABLE_SYMLINKS", "1");
  EXPECT_EQ(read(open().file(kWeights)), weights);
  EXPECT_FALSE(fs::is_symlink(snapshot / kWeights));
}

TEST_F(HubCache, DoesNotRecordAMirrorsBare404) {
  options.revision = MockHub::kCommit;
  answer_always({.status = 404});
  EXPECT_EQ(open().find(kConfig), std::nullopt);
  hub.server.on_reply(nullptr);
  EXPECT_NE(open().find(kConfig), std::nullopt);
}

TEST_F(HubDownload, ListsEveryPage) {
  const Repository model = open();
  hub.server.on_reply([](const Request& request, Reply& reply) {
    if (request.target.ends_with("cursor=2")) {
      reply.body = R"([{"type":"file","path":"big","size":5000000000}])";
    } else {
      reply.headers["Link"] = "<" + request.target + "&cursor=2>; rel=\"next\"";
    }
  });
  EXPECT_THAT(model.list(),
              ElementsAre(RepositoryFile{"big", 5'000'000'000}, RepositoryFile{kConfig, 6},
                          RepositoryFile{"empty", 0}, RepositoryFile{kWeights, 10'000},
                          RepositoryFile{kNested, 5}));
}

TEST_F(HubDownload, ResumesForAsLongAsItGetsFurther) {
  std::vector<uint64_t> progress;
  observer.on_progress = [&](std::string_view, uint64_t done, uint64_t) {
    progress.push_back(done);
  };
  options.retry.retries = 1;
  hub.storage.on_reply([](const Request&, Reply& reply) { reply.cut_after = 3000; });
  EXPECT_EQ(read(open().file(kWeights)), weights);
  EXPECT_THAT(ranges(), ElementsAre("", "bytes=3000-", "bytes=6000-", "bytes=9000-"));
  EXPECT_TRUE(std::ranges::is_sorted(progress));
  EXPECT_EQ(progress.front(), 0);
  EXPECT_EQ(progress.back(), weights.size());
}

TEST_F(HubDownload, ContinuesAfterBeingCancelled) {
  Cancellation cancellation;
  observer.cancellation = &cancellation;
  observer.on_progress = [&](std::string_view, uint64_t done, uint64_t) {
    if (done == 3000) cancellation.request();
  };
  hub.storage.on_reply([](const Request&, Reply& reply) { reply.cut_after = 3000; });
  EXPECT_THROW(open().file(kWeights), Cancelled);
  EXPECT_FALSE(fs::exists(blob));

  observer = {};
  hub.storage.on_reply(nullptr);
  EXPECT_EQ(read(open().file(kWeights)), weights);
  EXPECT_THAT(ranges(), ElementsAre("", "bytes=3000-"));
}

TEST_F(HubDownload, StartsOverIfWhatWasLeftIsUseless) {
  for (const std::string& left :
       {std::string("damaged"), std::string(weights.size(), 'x'), weights + "x"}) {
    fs::remove_all(cached);
    leave_partial(left);
    EXPECT_EQ(read(open().file(kWeights)), weights);
  }
}

TEST_F(HubDownload, StartsOverIfTheServerIgnoresTheRange) {
  leave_partial(weights.substr(0, 100));
  hub.storage.on_reply([&](const Request&, Reply& reply) { reply = {.body = weights}; });
  EXPECT_EQ(read(open().file(kWeights)), weights);
  EXPECT_THAT(ranges(), ElementsAre("bytes=100-"));
}

TEST_F(HubDownload, RetriesPassingFailuresOnly) {
  std::deque<int> statuses = {503, 429, 0, 500};
  hub.storage.on_reply([&](const Request&, Reply& reply) {
    if (statuses.empty()) return;
    reply = {.status = statuses.front(), .body = "not the weights"};
    statuses.pop_front();
  });
  EXPECT_EQ(read(open().file(kWeights)), weights);

  for (const auto& [status, requests] : {std::pair{502, 6}, {403, 1}, {0, 2}}) {
    hub.server.take_requests();
    answer_always({.status = status});
    EXPECT_THROW(open("org/other"), ModelError);
    EXPECT_THAT(hub.server.take_requests(), SizeIs(requests));
  }
}

TEST_F(HubDownload, DiscardsWhatIsNotTheFile) {
  hub.storage.on_reply([](const Request&, Reply& reply) { reply.body[5000] ^= 1; });
  EXPECT_THAT(fetching(kWeights), Fails<ModelError>("does not match its hash"));
  hub.storage.on_reply([](const Request&, Reply& reply) { reply.body += "more"; });
  EXPECT_THAT(fetching(kWeights), Fails<ModelError>("is longer than"));
  hub.server.on_reply([](const Request&, Reply& reply) {
    if (reply.body == "hello\n") reply.body = "jello\n";
  });
  EXPECT_THAT(fetching(kConfig), Fails<ModelError>("does not match its hash"));
  expect_no_trace_of_weights();
}

TEST_F(HubDownload, RefusesAFileThatCannotFit) {
  forge_header("X-Linked-Size", "9000000000000000000");
  EXPECT_THAT(fetching(kWeights), Fails<Error>("and the disk has"));
  EXPECT_THAT(ranges(), IsEmpty());
  expect_no_trace_of_weights();
}

TEST_F(HubDownload, LeavesNothingWhenWritingFailsHalfway) {
  const auto fetch_with_little_room = [&] {
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{.rlim_cur = weights.size() / 2, .rlim_max = usual.rlim_max};
    const std::unique_ptr<rlimit, void (*)(rlimit*)> restore(
        &usual, [](rlimit* limit) { setrlimit(RLIMIT_FSIZE, limit); });
    setrlimit(RLIMIT_FSIZE, &small);
    open().file(kWeights);
  };
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  EXPECT_THAT(fetch_with_little_room, Fails<Error>("File too large; set HF_HUB_CACHE"));
  std::signal(SIGXFSZ, handler);
  expect_no_trace_of_weights();
}

TEST_F(HubDownload, WaitsForTheLockAndUsesItsHoldersWork) {
  const fs::path path = cache / ".locks/models--org--name" / (hub.etag(kWeights) + ".lock");
  fs::create_directories(path.parent_path());
  const Descriptor held(::open(path.c_str(), O_RDWR | O_CREAT, 0664));
  ASSERT_EQ(flock(held.get(), LOCK_EX), 0);
  observer.on_warning = [&](const std::string&) {
    write_file_atomically(blob, weights);
    flock(held.get(), LOCK_UN);
  };
  EXPECT_EQ(read(open().file(kWeights)), weights);
  EXPECT_THAT(ranges(), IsEmpty());
}

TEST_F(HubDownload, HappensOnceForManyCallers) {
  observer = {};
  std::vector<std::future<fs::path>> callers(4);
  for (auto& caller : callers)
    caller = std::async(std::launch::async, [&] { return open().file(kWeights); });
  for (auto& caller : callers) EXPECT_EQ(read(caller.get()), weights);
  EXPECT_THAT(ranges(), SizeIs(1));
}

TEST_F(HubDownload, HappensOnceForManyProcesses) {
  const std::vector children = {fetch_in_child(), fetch_in_child(), fetch_in_child()};
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
  EXPECT_THAT(ranges(), SizeIs(1));
}

TEST_F(HubDownload, ContinuesWhereAKilledProcessStopped) {
  observer.on_progress = [](std::string_view, uint64_t done, uint64_t) {
    if (done == 3000) std::raise(SIGKILL);
  };
  hub.storage.on_reply([](const Request& request, Reply& reply) {
    if (!request.headers.contains("range")) reply.cut_after = 3000;
  });
  EXPECT_TRUE(WIFSIGNALED(status_of(fetch_in_child())));
  observer = {};
  EXPECT_EQ(read(open().file(kWeights)), weights);
  EXPECT_THAT(ranges(), ElementsAre("", "bytes=3000-"));
}

TEST_F(HubDownload, GivesUpOnAStallAndKeepsWhatItHad) {
  set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  options.retry.retries = 0;
  leave_partial(weights.substr(0, 100));
  hub.storage.on_reply([](const Request&, Reply& reply) {
    reply.cut_after = 0;
    reply.stalls = true;
  });
  EXPECT_THAT(fetching(kWeights), Fails<ModelError>("too slow"));
  hub.storage.on_reply(nullptr);
  EXPECT_EQ(read(open().file(kWeights)), weights);
  EXPECT_THAT(ranges(), ElementsAre("bytes=100-", "bytes=100-"));
}

TEST_F(HubErrors, SayWhatToDo) {
  const auto expect = [&](const Reply& reply, const std::string& words) {
    answer_always(reply);
    EXPECT_THAT(fetching(kConfig), Fails<ModelError>(words));
    EXPECT_THAT(fetching(kConfig), Fails<ModelError>("'org/name'"));
  };
  options.revision = MockHub::kCommit;
  expect({401, {{"X-Error-Code", "GatedRepo"}}}, "is gated; ask for access at " + hub.server.url());
  expect({.status = 401},
         "does not exist on the hub or is private; check the spelling, or set HF_TOKEN");
  expect({404, {{"X-Error-Code", "RevisionNotFound"}}}, "has no revision");
  expect({.status = 0}, "cannot reach the hub");
  expect({.status = 429}, "rate limit");
  expect({403, {{"X-Error-Message", "Disabled\x1b[2J"}}}, "403 and 'Disabled\\x1b[2J'");
  expect({.body = "<html>Sign in to the Wi-Fi</html>"}, "a sign-in page");
  expect({302, {{"Location", "/again"}}}, "redirects without end");
  expect({302, {{"Location", "file://" + home.write("private", "").native()}}},
         "not http or https");
  set("HF_TOKEN", "secret");
  expect({403, {{"X-Error-Code", "GatedRepo"}}}, "your token has no access");
  expect({404, {{"X-Error-Code", "RepoNotFound"}}}, "that your token may read it");
  expect({401, {{"X-Error-Message", "Invalid credentials in Authorization header"}}},
         "rejected your token");
  expect({404, {{"X-Error-Code", "EntryNotFound"}}}, "has no file 'config.json'");
}

TEST_F(HubErrors, AreNotTakenForAnAbsentFile) {
  const Repository model = open();
  answer_always({.status = 503});
  EXPECT_THAT([&] { model.find(kConfig); }, Fails<ModelError>("503"));
}

TEST_F(HubEnvironment, TheTokenGoesToTheHubAlone) {
  home.write(".cache/huggingface/token", "\xef\xbb\xbfsecret\r\n");
  open().file(kWeights);
  EXPECT_EQ(hub.server.take_requests().back().headers["authorization"], "Bearer secret");
  EXPECT_FALSE(hub.storage.take_requests().at(0).headers.contains("authorization"));
  open().file(kConfig);
  EXPECT_EQ(hub.server.take_requests().back().headers["authorization"], "Bearer secret");
}

TEST_F(HubEnvironment, ChoosesTheToken) {
  set("HF_TOKEN_PATH", home.write("elsewhere", "filed"));
  EXPECT_EQ(hub_token(), "filed");
  set("HF_TOKEN", " given\n");
  EXPECT_EQ(hub_token(), "given");
  set("HF_TOKEN", "one\r\nX-Other: two");
  EXPECT_THAT(hub_token, Fails<ModelError>("line break"));
  set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  EXPECT_EQ(hub_token(), "");
}

TEST_F(HubEnvironment, ChoosesTheCache) {
  const auto after_setting = [&](const char* name, const char* value) {
    set(name, value);
    return HubSettings::from_environment().cache;
  };
  EXPECT_EQ(after_setting("XDG_CACHE_HOME", "/x"), "/x/huggingface/hub");
  EXPECT_EQ(after_setting("HF_HOME", "~/h"), home / "h/hub");
  EXPECT_EQ(after_setting("HUGGINGFACE_HUB_CACHE", "/old"), "/old");
  EXPECT_EQ(after_setting("HF_HUB_CACHE", "/new"), "/new");
}

TEST_F(HubEnvironment, TamesTimeoutsAndChecksTheEndpoint) {
  set("HF_HUB_ETAG_TIMEOUT", "1500000000");
  set("HF_HUB_DOWNLOAD_TIMEOUT", "soon");
  EXPECT_EQ(HubSettings::from_environment().metadata_timeout_s, 600);
  EXPECT_EQ(HubSettings::from_environment().download_timeout_s, 10);
  set("HF_ENDPOINT", "not an address");
  EXPECT_THAT(fetching(kConfig), Fails<ModelError>("HF_ENDPOINT is not an address"));
}

TEST_F(HubEnvironment, UsesAProxy) {
  MockServer proxy([](const Request&) { return Reply{.status = 403}; });
  set("http_proxy", proxy.url());
  EXPECT_THAT(fetching(kConfig), Fails<ModelError>("403"));
  EXPECT_THAT(proxy.take_requests().at(0).target, testing::StartsWith(hub.server.url()));
  set("no_proxy", "127.0.0.1");
  EXPECT_EQ(read(open().file(kConfig)), "hello\n");
}

}  // namespace
}  // namespace tapetum::test
