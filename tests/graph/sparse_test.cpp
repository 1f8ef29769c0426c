#include "graph/operators/sparse.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "graph/operators/references.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace tapetum::test {
namespace {

using operators::compute;

TEST(SparseOperators, ConvolutionEqualsADenseOneAtTheVoxels) {
  constexpr int64_t kX = 5, kY = 4, kZ = 6, kCells = kX * kY * kZ, kIn = 3, kOut = 2;
  std::vector<int32_t> cells(kCells);
  std::iota(cells.begin(), cells.end(), 0);
  std::shuffle(cells.begin(), cells.end(), std::mt19937());
  cells.resize(50);
  const Tensor features = random_tensor({50, kIn});
  Tensor dense = Tensor::zeros(DType::kFloat32, {1, kIn, kX, kY, kZ});
  std::vector<int32_t> voxels;
  for (int64_t v = 0; v < 50; ++v) {
    const int32_t cell = cells[v];
    voxels.insert(voxels.end(), {0, cell / 24, cell / 6 % 4, cell % 6});
    for (int64_t c = 0; c < kIn; ++c)
      dense.mutable_data<float>()[c * kCells + cell] = features.data<float>()[v * kIn + c];
  }
  const Tensor weight = random_tensor({kOut, 3, 3, 3, kIn});
  const Operation pairs{
      find_operator(sparse::kIndicePairs), {{"spatial_shape", Ints{kX, kY, kZ}}}, 5};
  const auto tables = pairs.evaluate(std::vector{Tensor::from({50, 4}, voxels)});

  const Tensor whole = compute("Conv", {dense, operators::transposed(weight, {0, 4, 1, 2, 3})},
                               {{"pads", Ints(6, 1)}});
  const Tensor by_cell = operators::transposed(whole.reshaped({kOut, kCells}), {1, 0});
  EXPECT_TRUE(close(compute(sparse::kImplicitGemm, {features, weight, tables[1]}),
                    compute("Gather", {by_cell, Tensor::vector(cells)}), 1e-5));
}

TEST(SparseOperators, AVoxelAboveTheExtentPosesAsAnother) {
  // (0, 0, 2) has the offset of (0, 1, 0), which is next to the second voxel.
  const Tensor voxels = Tensor::from<int32_t>({2, 3}, {0, 0, 2, 1, 1, 0});
  const auto links = [&](int64_t height) {
    const auto table = sparse::find_neighbours(voxels, {4, 4, height}, Workers(1)).to_vector<int>();
    return std::vector{table[4 * 2 + 1], table[22 * 2]};
  };
  EXPECT_EQ(links(2), (std::vector{0, 1}));
  EXPECT_EQ(links(3), (std::vector{-1, -1}));
}

TEST(SparseOperators, ArgsortIsStableOverTheWholeRange) {
  EXPECT_EQ(compute(sparse::kArgsort, {Tensor::vector<int64_t>({5, INT64_MAX, -3, 5, INT64_MIN})})
                .to_vector<int64_t>(),
            (Ints{4, 2, 0, 3, 1}));
}

TEST(SparseOperators, SegmentsReduceAndAreChecked) {
  const auto reduced = [](const char* how, const Ints& starts) {
    return compute(sparse::kSegmentCsr,
                   {Tensor::from<float>({3, 1}, {-1, -5, 2}), Tensor::vector(starts)},
                   {{"reduce", how}})
        .to_vector<float>();
  };
  EXPECT_EQ(reduced("max", {0, 2, 2, 3}), (std::vector<float>{-1, 0, 2}));
  EXPECT_EQ(reduced("mean", {0, 2}), std::vector<float>{-3});
  EXPECT_THAT([&] { reduced("max", {0, 4}); }, Fails<Error>("must ascend"));
}

}  // namespace
}  // namespace tapetum::test
