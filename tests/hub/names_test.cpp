#include "hub/fixture.h"

namespace tapetum::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using LocalModel = Hub;
using HubNames = Hub;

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
  EXPECT_EQ(contents_of(open(home.write("m/Tuned.SAFETENSORS", "tuned")).file(kWeights)), "tuned");
  EXPECT_EQ(contents_of(open(home.write("m/tuned.pth", "pickled")).file(kWeights)), "pickled");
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

}  // namespace
}  // namespace tapetum::test
