#include "hub/fixture.h"

namespace tapetum::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

using HubCache = Hub;

TEST_F(HubCache, HasTheOfficialLayout) {
  const Repository model = open();
  EXPECT_EQ(model.folder(), snapshot);
  EXPECT_EQ(contents_of(model.file(kWeights)), weights);
  EXPECT_EQ(contents_of(model.file(kNested)), "graph");
  EXPECT_EQ(contents_of(model.file("empty")), "");
  EXPECT_EQ(model.find("absent.json"), std::nullopt);
  // The hash is what `echo hello | git hash-object --stdin` prints.
  EXPECT_EQ(fs::read_symlink(model.file(kConfig)),
            "../../blobs/ce013625030ba8dba906f756967f9e9ca394464a");
  EXPECT_EQ(contents_of(cached / "refs/main"), MockHub::kCommit);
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
    EXPECT_EQ(contents_of(model.file(kWeights)), weights);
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
    EXPECT_EQ(contents_of(open().file(kConfig)), "hello\n");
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
    EXPECT_EQ(contents_of(model.file(kConfig)), "hello\n");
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
  EXPECT_EQ(contents_of(open().file(kConfig)), "hello\n");
  EXPECT_EQ(open().find("absent.json"), std::nullopt);
  EXPECT_THAT(fetching(kWeights), Fails<Error>("set HF_HUB_CACHE to a writable folder"));
}

TEST_F(HubCache, ReusesASoundBlobAndReplacesAnyOther) {
  fs::remove(open().file(kWeights));
  open().file(kWeights);
  EXPECT_THAT(ranges(), SizeIs(1));

  fs::resize_file(blob, 100);
  fs::remove(snapshot / kWeights);
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);
  fs::remove(blob);
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);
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
    EXPECT_EQ(contents_of(open().file(kWeights)), weights);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("is damaged; downloading it again")));
  }
  spoil(open().file(kConfig), "");
  EXPECT_EQ(contents_of(open().file(kConfig)), "hello\n");
}

TEST_F(HubCache, KeepsCopiedWeightsAndEditedSettings) {
  spoil(open().file(kWeights), weights);
  spoil(open().file(kConfig), "edited");
  options.offline = true;
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);
  EXPECT_EQ(contents_of(open().file(kConfig)), "edited");
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(HubCache, MendsADamagedReference) {
  open().file(kConfig);
  write_file_atomically(cached / "refs/main", "0123");
  EXPECT_EQ(contents_of(open().file(kConfig)), "hello\n");
  EXPECT_EQ(contents_of(cached / "refs/main"), MockHub::kCommit);
}

TEST_F(HubCache, DoesWithoutSymbolicLinks) {
  set("HF_HUB_DISABLE_SYMLINKS", "1");
  EXPECT_EQ(contents_of(open().file(kWeights)), weights);
  EXPECT_FALSE(fs::is_symlink(snapshot / kWeights));
}

TEST_F(HubCache, DoesNotRecordAMirrorsBare404) {
  options.revision = MockHub::kCommit;
  answer_always({.status = 404});
  EXPECT_EQ(open().find(kConfig), std::nullopt);
  hub.server.on_reply(nullptr);
  EXPECT_NE(open().find(kConfig), std::nullopt);
}

}  // namespace
}  // namespace tapetum::test
