#include "formats/npz.h"

#include "base/files.h"
#include "support/errors.h"
#include "support/sandbox.h"
#include "support/tensors.h"

namespace tapetum::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

class Npz : public testing::Test {
 protected:
  static std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                         const std::string& fortran = "False") {
    const std::string header =
        fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", type, fortran, shape);
    return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + data;
  }

  Tensor read(const std::string& contents) const {
    return read_arrays(folder_.write("in.npy", contents)).at(0).tensor;
  }

  void expect_refusal(const std::string& contents, const std::string& words) const {
    EXPECT_THAT([&] { read(contents); }, Fails<InputError>(words));
  }

  TempFolder folder_;
};

TEST_F(Npz, KeepsNamesOrderTypesAndShapes) {
  const std::vector<NamedTensor> arrays = {
      {"/neck/out:0", random_tensor({2, 3})},
      {"größe", Tensor::scalar(int64_t{-7})},
      {"empty", Tensor(DType::kUInt8, {0, 4})},
      {"flags.npy", Tensor::vector<bool>({true, false})},
      {"half", random_tensor({3}).cast(DType::kFloat16)},
      {"brain", random_tensor({3}).cast(DType::kBFloat16)},
  };
  write_npz(folder_ / "out.npz", arrays);
  const std::vector<NamedTensor> read = read_arrays(folder_ / "out.npz");
  ASSERT_EQ(read.size(), arrays.size());
  for (size_t i = 0; i < read.size(); ++i) {
    EXPECT_EQ(read[i].name, arrays[i].name);
    EXPECT_TRUE(close(read[i].tensor, arrays[i].tensor, 0));
  }
}

TEST_F(Npz, ReadsBigEndianAndFortranOrder) {
  EXPECT_THAT(read(npy("'>i2'", "(2,)", "\x01\x02\xff\xfe")).to_vector<int>(),
              ElementsAre(258, -2));
  const Tensor matrix = read(npy("'|u1'", "(2, 3)", "\1\4\2\5\3\6", "True"));
  EXPECT_EQ(matrix.shape(), (Shape{2, 3}));
  EXPECT_THAT(matrix.to_vector<int>(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Npz, NamesWhatItCannotRead) {
  expect_refusal("", "not a .npz or .npy file");
  expect_refusal(npy("'|O'", "()", ""), "pickled");
  expect_refusal(npy("'<c8'", "()", ""), "the type '<c8'");
  expect_refusal(npy("[('a', '<f4')]", "()", ""), "records");
  expect_refusal(npy("'<f4'", "(two,)", ""), "header is damaged");
  expect_refusal(npy("'<f4'", "(1000000000000,)", "1234"), "but it has 4");
  std::string axes;
  for (int axis = 0; axis < 65; ++axis) axes += "1,";
  expect_refusal("\x93NUMPY\x01\x00\xc8\x00"s +
                     fmt::format("{:200}1", "{'descr': '|u1', 'fortran_order': False, 'shape': (" +
                                                axes + ")}"),
                 "header is damaged");
  expect_refusal(npy("'<f4'", "(-1,)", ""), "negative");
  expect_refusal(npy("'<f4'", "()", "").substr(0, 20), "cut off");
}

TEST_F(Npz, NoticesADamagedArchive) {
  const std::vector<NamedTensor> arrays = {{"x", random_tensor({256})}};
  write_npz(folder_ / "out.npz", arrays);
  std::string contents = read_file(folder_ / "out.npz", 1 << 20);
  expect_refusal(contents.substr(0, 600), "cut off");
  contents[600] ^= 1;
  expect_refusal(contents, "array 'x': it is damaged");
  // The top byte of the size that the list of contents gives.
  contents[contents.rfind("PK\1\2") + 27] = 0x20;
  expect_refusal(contents, "array 'x' claims 512.0 MiB");
}

}  // namespace
}  // namespace tapetum::test
