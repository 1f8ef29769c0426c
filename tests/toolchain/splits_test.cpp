#include "toolchain/datasets/splits.h"

#include "base/text.h"
#include "support/errors.h"

namespace tapetum {
namespace {

std::string chosen_split(const std::vector<std::string>& files, const std::string& split = "",
                         const std::string& subset = "") {
  const Split chosen = choose_split(files, {.path = "org/set", .split = split, .subset = subset});
  return fmt::format("{}: {}", chosen.name, join(chosen.files, " "));
}

TEST(Splits, FollowTheHubsFileNames) {
  const std::vector<std::string> shards = {"README.md",
                                           "data/train-00000-of-00002-ab12.parquet",
                                           "data/train-00001-of-00002-cd34.parquet",
                                           "data/hard_test-00000-of-00001.parquet",
                                           "data/val-00000-of-00001.parquet",
                                           "statistics.parquet"};
  EXPECT_EQ(chosen_split(shards, "train"), fmt::format("train: {} {}", shards[1], shards[2]));
  EXPECT_EQ(chosen_split(shards, "hard_test"), "hard_test: " + shards[3]);
  EXPECT_EQ(chosen_split(shards), "val: " + shards[4]);
  EXPECT_THAT([&] { chosen_split(shards, "test"); },
              test::Fails<InputError>("--split one of 'hard_test', 'train', 'val'"));

  EXPECT_EQ(chosen_split({"default/train/0000.parquet"}), "train: default/train/0000.parquet");
  EXPECT_EQ(chosen_split({"dev1.parquet", "contest.parquet"}), "validation: dev1.parquet");
  EXPECT_EQ(chosen_split({"a.parquet", "b/c.parquet"}, "train"), ": a.parquet b/c.parquet");
  EXPECT_THAT([] { chosen_split({"train.csv"}); }, test::Fails<InputError>("no Parquet files"));
}

TEST(Splits, NeverMixSubsets) {
  const std::vector<std::string> files = {"day/test/0.parquet", "night/test/0.parquet"};
  EXPECT_EQ(chosen_split(files, "test", "night"), "test: night/test/0.parquet");
  EXPECT_THAT([&] { chosen_split(files, "test"); },
              test::Fails<InputError>("--dataset-name one of 'day', 'night'"));
}

}  // namespace
}  // namespace tapetum
