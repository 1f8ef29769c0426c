#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <csignal>
#include <future>

#include "hub/fixture.h"

namespace tapetum::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

using HubDownload = Hub;
using HubErrors = Hub;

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
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);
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
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);
  EXPECT_THAT(ranges(), ElementsAre("", "bytes=3000-"));
}

TEST_F(HubDownload, StartsOverIfWhatWasLeftIsUseless) {
  for (const std::string& left :
       {std::string("damaged"), std::string(weights.size(), 'x'), weights + "x"}) {
    fs::remove_all(cached);
    leave_partial(left);
    EXPECT_EQ(contents_of(open().file(kWeights)), weights);
  }
}

TEST_F(HubDownload, StartsOverIfTheServerIgnoresTheRange) {
  leave_partial(weights.substr(0, 100));
  hub.storage.on_reply([&](const Request&, Reply& reply) { reply = {.body = weights}; });
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);
  EXPECT_THAT(ranges(), ElementsAre("bytes=100-"));
}

TEST_F(HubDownload, RetriesPassingFailuresOnly) {
  std::deque<int> statuses = {503, 429, 0, 500};
  hub.storage.on_reply([&](const Request&, Reply& reply) {
    if (statuses.empty()) return;
    reply = {.status = statuses.front(), .body = "not the weights"};
    statuses.pop_front();
  });
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);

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
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);
  EXPECT_THAT(ranges(), IsEmpty());
}

TEST_F(HubDownload, HappensOnceForManyCallers) {
  observer = {};
  std::vector<std::future<fs::path>> callers(4);
  for (auto& caller : callers)
    caller = std::async(std::launch::async, [&] { return open().file(kWeights); });
  for (auto& caller : callers) EXPECT_EQ(contents_of(caller.get()), weights);
  EXPECT_THAT(ranges(), SizeIs(1));
}

TEST_F(HubDownload, HappensOnceForManyProcesses) {
  for (const pid_t child : fetch_in_children(3)) EXPECT_EQ(status_of(child), 0);
  EXPECT_THAT(ranges(), SizeIs(1));
}

TEST_F(HubDownload, ContinuesWhereAKilledProcessStopped) {
  observer.on_progress = [](std::string_view, uint64_t done, uint64_t) {
    if (done == 3000) std::raise(SIGKILL);
  };
  hub.storage.on_reply([](const Request& request, Reply& reply) {
    if (!request.headers.contains("range")) reply.cut_after = 3000;
  });
  EXPECT_TRUE(WIFSIGNALED(status_of(fetch_in_children(1).at(0))));
  observer = {};
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);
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
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);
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

}  // namespace
}  // namespace tapetum::test
