#include "base/tensor.h"

#include <limits>
#include <new>

#include "base/arithmetic.h"
#include "support/errors.h"

namespace tapetum::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(DType, KnowsSizesKindsAndNames) {
  EXPECT_EQ(size_of(DType::kBool), 1);
  EXPECT_EQ(size_of(DType::kBFloat16), 2);
  EXPECT_EQ(size_of(DType::kUInt64), 8);
  EXPECT_TRUE(is_floating(DType::kFloat16));
  EXPECT_FALSE(is_floating(DType::kInt32));
  EXPECT_EQ(name_of(kDTypeOf<uint8_t>), "uint8");
}

TEST(Arithmetic, RoundsUp) {
  EXPECT_EQ(ceil_div(0, 4), 0);
  EXPECT_EQ(ceil_div(8, 4), 2);
  EXPECT_EQ(round_up(9, 4), 12);
}

TEST(Buffer, IsAlignedAndWritableWhetherSmallOrLarge) {
  for (const size_t size : {size_t{1}, (size_t{3} << 20) + 1}) {
    const Buffer buffer(size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % Buffer::kAlignment, 0);
    buffer.data()[size - 1] = std::byte{7};
    EXPECT_EQ(buffer.data()[size - 1], std::byte{7});
  }
  EXPECT_THROW(Buffer{SIZE_MAX}, std::bad_alloc);
}

TEST(Tensor, DescribesItself) {
  const Tensor tensor = Tensor::zeros(DType::kInt16, {2, 3});
  EXPECT_EQ(describe(tensor), "int16[2, 3]");
  EXPECT_EQ(tensor.dim(-1), 3);
  EXPECT_EQ(tensor.byte_size(), 12);
  EXPECT_THAT(tensor.to_vector<int>(), Each(0));
  EXPECT_EQ(Tensor::scalar(1.0F).count(), 1);
  EXPECT_EQ(Tensor(DType::kFloat32, {4, 0}).count(), 0);
}

TEST(Tensor, AnAbsentOneStaysAbsent) {
  EXPECT_EQ(describe(Tensor()), "nothing");
  EXPECT_FALSE(Tensor().clone());
  EXPECT_FALSE(Tensor().cast(DType::kInt64));
}

TEST(Tensor, RefusesAbsurdShapesBeforeAllocating) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  EXPECT_THAT([] { Tensor(DType::kInt8, {2, -1}); }, Fails<InputError>("negative size"));
  EXPECT_THAT([] { Tensor(DType::kInt8, {kHuge, kHuge}); }, Fails<InputError>("too large"));
  EXPECT_THAT([] { Tensor(DType::kInt8, {0, kHuge, kHuge}); }, Fails<InputError>("too large"));
}

TEST(Tensor, RefusesTheWrongTypeCountOrRows) {
  const Tensor tensor = Tensor::vector<float>({1, 2, 3});
  EXPECT_THAT([&] { tensor.data<int64_t>(); }, Fails<Error>("expected int64 elements"));
  EXPECT_THAT([&] { tensor.reshaped({2, 2}); }, Fails<Error>("cannot hold 3 elements"));
  EXPECT_THAT([&] { tensor.rows(2, 4); }, Fails<Error>("no rows 2 to 4"));
  EXPECT_THAT([] { Tensor::from<float>({2}, {1}); }, Fails<Error>("cannot hold 1 elements"));
}

TEST(Tensor, ViewsShareMemoryAndClonesDoNot) {
  const Tensor tensor = Tensor::from<int>({3, 2}, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(tensor.reshaped({6}).bytes(), tensor.bytes());
  EXPECT_EQ(tensor.cast(DType::kInt32).bytes(), tensor.bytes());
  EXPECT_EQ(tensor.rows(1, 2).data<int>(), tensor.data<int>() + 2);
  EXPECT_NE(tensor.clone().bytes(), tensor.bytes());
  EXPECT_THAT(tensor.rows(1, 3).clone().to_vector<int>(), ElementsAre(3, 4, 5, 6));
}

TEST(Tensor, AViewKeepsItsStorageAlive) {
  auto buffer = std::make_shared<Buffer>(4);
  const std::weak_ptr<Buffer> watcher = buffer;
  Tensor view = Tensor(DType::kUInt8, {4}, buffer->data(), buffer).rows(1, 2);
  buffer.reset();
  EXPECT_FALSE(watcher.expired());
  view = {};
  EXPECT_TRUE(watcher.expired());
}

TEST(Tensor, CastTruncatesAndSaturates) {
  const Tensor floats =
      Tensor::vector<float>({-1.9F, 1e30F, -1e30F, std::numeric_limits<float>::quiet_NaN()});
  EXPECT_THAT(floats.to_vector<int64_t>(), ElementsAre(-1, INT64_MAX, INT64_MIN, 0));
  EXPECT_THAT(floats.to_vector<uint8_t>(), ElementsAre(0, 255, 0, 0));
  EXPECT_THAT(Tensor::vector<float>({0, 0.5F}).to_vector<bool>(), ElementsAre(false, true));
  EXPECT_THAT(Tensor::vector<int>({2049}).cast(DType::kFloat16).to_vector<int>(),
              ElementsAre(2048));
}

}  // namespace
}  // namespace tapetum::test
