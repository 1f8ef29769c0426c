#include "toolchain/devices/ranked.h"

#include <gmock/gmock.h>

namespace tapetum::test {
namespace {

using testing::ElementsAre;

std::vector<Tensor> proposals(const std::vector<float>& scores,
                              const std::vector<int64_t>& labels) {
  return {Tensor::from({1, 4}, scores), Tensor::from({1, 4}, labels)};
}

TEST(RankedLists, ProposalsThatChangedPlacesArePaired) {
  std::vector<Tensor> ours = proposals({8, 9, 5, 1}, {2, 1, 3, 7});
  std::vector<Tensor> reference = proposals({9, 8, 5, 2}, {1, 2, 3, 4});
  ASSERT_TRUE(pair_ranked(ours, reference));
  EXPECT_THAT(ours[0].to_vector<float>(), ElementsAre(8, 9, 5));
  EXPECT_THAT(reference[0].to_vector<float>(), ElementsAre(8, 9, 5));
  EXPECT_THAT(reference[1].to_vector<float>(), ElementsAre(2, 1, 3));
}

TEST(RankedLists, OneGoodProposalCannotStandForTheRest) {
  std::vector<Tensor> ours = proposals({9, 0, 0, 0}, {1, 1, 1, 1});
  std::vector<Tensor> reference = proposals({9, 9, 9, 9}, {1, 1, 1, 1});
  ASSERT_TRUE(pair_ranked(ours, reference));
  EXPECT_THAT(ours[0].to_vector<float>(), ElementsAre(9, 0, 0));
}

TEST(RankedLists, OutputsWithoutLabelsAreLeftWhole) {
  std::vector<Tensor> ours(2, Tensor::from<float>({1, 4}, {1, 2, 3, 4}));
  std::vector<Tensor> reference(2, Tensor::from<float>({1, 4}, {4, 3, 2, 1}));
  EXPECT_FALSE(pair_ranked(ours, reference));
  EXPECT_THAT(ours[0].to_vector<float>(), ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace tapetum::test
