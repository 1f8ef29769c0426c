#include <gmock/gmock.h>

#include <cstring>

#include "base/files.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/writer.h"
#include "formats/safetensors.h"
#include "graph/evaluate.h"
#include "support/random_graphs/random_graph.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

/// Of any type, rank and bits, NaNs among them; sometimes empty.
Tensor any_tensor(Dice& dice) {
  const DType dtype =
      dice.pick({DType::kFloat32, DType::kUInt8, DType::kInt8, DType::kUInt16, DType::kInt16,
                 DType::kInt32, DType::kInt64, DType::kBool, DType::kFloat16, DType::kFloat64,
                 DType::kUInt32, DType::kUInt64, DType::kBFloat16});
  Shape shape(dice.between(0, 5));
  for (int64_t& size : shape) size = dice.one_in(20) ? 0 : dice.between(1, 6);
  if (dtype == DType::kBool) return dice.integers(shape, 0, 1).cast(dtype);
  Tensor tensor(dtype, shape);
  const std::string bytes = dice.bytes(tensor.byte_size());
  std::memcpy(tensor.mutable_bytes(), bytes.data(), bytes.size());
  return tensor;
}

NamedTensors any_tensors(Dice& dice) {
  NamedTensors tensors;
  for (int64_t count = dice.between(1, 6); count > 0; --count) {
    std::string name;
    for (int64_t parts = dice.between(1, 4); parts > 0; --parts)
      name += dice.pick({"a", "0", ".", " ", "/x", "\"", "\\", "é", "猫", ".npy"});
    tensors[name] = any_tensor(dice);
  }
  return tensors;
}

std::string contents_of(const Tensor& tensor) {
  return describe(tensor).append(reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size());
}

class RoundTrips : public testing::Test {
 protected:
  static void for_seeds(uint32_t usual, FunctionRef<void(uint32_t, Dice&)> check) {
    for (const uint32_t seed : seeds(usual)) {
      SCOPED_TRACE(fmt::format("TAPETUM_SEEDS={0}-{0}", seed));
      Dice dice(seed);
      EXPECT_NO_THROW(check(seed, dice));
    }
  }

  TempFolder folder_;
};

TEST_F(RoundTrips, Npy) {
  for_seeds(100, [&](uint32_t, Dice& dice) {
    const Tensor tensor = any_tensor(dice);
    const std::string file = npy::header_of(tensor).append(
        reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size());
    EXPECT_EQ(contents_of(read_arrays(folder_.write("a.npy", file)).at(0).tensor),
              contents_of(tensor));
  });
}

TEST_F(RoundTrips, Npz) {
  for_seeds(30, [&](uint32_t, Dice& dice) {
    std::vector<NamedTensor> arrays;
    for (const auto& [name, tensor] : any_tensors(dice)) arrays.push_back({name, tensor});
    write_npz(folder_ / "a.npz", arrays);
    const std::vector<NamedTensor> read = read_arrays(folder_ / "a.npz");
    ASSERT_EQ(read.size(), arrays.size());
    for (size_t i = 0; i < read.size(); ++i) {
      EXPECT_EQ(read[i].name, arrays[i].name);
      EXPECT_EQ(contents_of(read[i].tensor), contents_of(arrays[i].tensor));
    }
  });
}

TEST_F(RoundTrips, Safetensors) {
  for_seeds(30, [&](uint32_t, Dice& dice) {
    const NamedTensors tensors = any_tensors(dice);
    const Metadata metadata = {{tensors.begin()->first, tensors.rbegin()->first}};
    write_safetensors(folder_ / "a.safetensors", tensors, metadata);
    const SafetensorsFile file(folder_ / "a.safetensors");
    EXPECT_EQ(file.metadata(), metadata);
    EXPECT_EQ(file.contents().size(), tensors.size());
    for (const auto& [name, tensor] : tensors)
      EXPECT_EQ(contents_of(file.tensor(name)), contents_of(tensor));
  });
}

TEST_F(RoundTrips, OnnxGraphs) {
  for_seeds(60, [&](uint32_t seed, Dice& dice) {
    const RandomGraph made = random_graph(seed);
    const OnnxWriteOptions options = {.sidecar_threshold = dice.one_in(4) ? 0 : UINT64_MAX};
    const OnnxFile file(write_onnx(made.graph, folder_ / "a.onnx", options).front());
    EXPECT_TRUE(agree(evaluate(file.graph(), made.inputs), made));
  });
}

}  // namespace
}  // namespace tapetum::test
