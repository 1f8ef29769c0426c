#include "formats/pytorch/archive.h"

#include "formats/checkpoint.h"
#include "support/errors.h"
#include "support/sandbox.h"

// Files that PyTorch itself wrote are read in tests/full/test_pytorch_files.py.
namespace tapetum::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

template <class Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string zip_of(const std::map<std::string, std::string>& entries, uint16_t method = 0) {
  std::string body;
  std::string directory;
  for (const auto& [name, bytes] : entries) {
    const std::string sizes = little_endian<uint32_t>(bytes.size()) +
                              little_endian<uint32_t>(bytes.size()) +
                              little_endian<uint16_t>(name.size());
    directory += fmt::format("PK\x01\x02{}{}{}{}{}{}{}", std::string(6, 0), little_endian(method),
                             std::string(8, 0), sizes, std::string(12, 0),
                             little_endian<uint32_t>(body.size()), name);
    body += fmt::format("PK\x03\x04{}{}{}{}{}", std::string(14, 0), sizes, std::string(2, 0), name,
                        bytes);
  }
  return body + directory + "PK\x05\x06" + std::string(6, 0) +
         little_endian<uint16_t>(entries.size()) + little_endian<uint32_t>(directory.size()) +
         little_endian<uint32_t>(body.size()) + std::string(2, 0);
}

std::string pickled(const std::string& text) {
  return "X" + little_endian<uint32_t>(text.size()) + text;
}

std::string pickled_sizes(const std::vector<int>& numbers) {
  std::string tuple = "(";
  for (const int number : numbers) tuple += "J" + little_endian(number);
  return tuple + "t";
}

/// A view of the six floats in data/0.
std::string pickled_view(int offset, const std::vector<int>& shape,
                         const std::vector<int>& strides) {
  return "ctorch._utils\n_rebuild_tensor_v2\n((" + pickled("storage") + "ctorch\nFloatStorage\n" +
         pickled("0") + pickled("cuda:3") + "K\x06tQJ" + little_endian(offset) +
         pickled_sizes(shape) + pickled_sizes(strides) + "\x89tR";
}

std::string archive_of(const std::string& items, uint16_t method = 0) {
  std::string floats;
  for (int i = 0; i < 6; ++i) floats += little_endian(static_cast<float>(i));
  return zip_of({{"any/data.pkl", "\x80\x02}(" + items + "u."}, {"any/data/0", floats}}, method);
}

class PyTorchArchive : public testing::Test {
 protected:
  Checkpoint open(const std::string& bytes) const {
    return Checkpoint::open(folder.write("weights.pt", bytes));
  }

  auto opening(const std::string& bytes) const {
    return [this, bytes] { open(bytes); };
  }

  TempFolder folder;
  const std::string weight = pickled("w") + pickled_view(0, {2, 3}, {3, 1});
};

TEST_F(PyTorchArchive, ReadsViewsOfOneStorage) {
  const Checkpoint file = open(archive_of(weight + pickled("t") + pickled_view(0, {3, 2}, {1, 3}) +
                                          pickled("module.tail") + pickled_view(4, {2}, {1})));
  EXPECT_THAT(file.tensor("w").to_vector<float>(), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(file.tensor("t").to_vector<float>(), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(file.tensor("tail").to_vector<float>(), ElementsAre(4, 5));
}

TEST_F(PyTorchArchive, FindsTheStateDictBesideOtherThings) {
  const Checkpoint file =
      open(archive_of(pickled("epoch") + "K\x07" + pickled("state_dict") + "}(" + weight + "u"));
  EXPECT_THAT(file.contents(), ElementsAre(testing::Field(&StoredTensor::name, "w")));
}

TEST_F(PyTorchArchive, NamesWhatAPickleWouldCall) {
  EXPECT_THAT(opening(archive_of(weight + pickled("x") + "cbuiltins\nprint\n)R")),
              Fails<ModelError>("calls 'builtins.print'"));
  EXPECT_THAT(opening(archive_of(pickled("x") + pickled("math") + pickled("sqrt") + "\x93)R")),
              Fails<ModelError>("calls 'math.sqrt'"));
}

TEST_F(PyTorchArchive, SaysWhatElseIsWrong) {
  EXPECT_THAT(opening(archive_of(pickled("w") + pickled_view(1, {2, 3}, {3, 1}))),
              Fails<ModelError>("tensor 'w': it reaches past"));
  EXPECT_THAT(opening(archive_of(weight, 8)), Fails<ModelError>("with compression"));
  EXPECT_THAT(opening(archive_of("")), Fails<ModelError>("no state dict"));
  EXPECT_THAT(opening(zip_of({{"notes.txt", "hello"}})), Fails<ModelError>("unpack it first"));
  EXPECT_THAT(opening("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9"s), Fails<ModelError>("PyTorch 1.5"));
}

TEST_F(PyTorchArchive, IsReadOrRefusedWhereverItIsDamaged) {
  const std::string whole = archive_of(weight);
  int refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(~damaged[at]);
    try {
      open(damaged).tensor("w");
    } catch (const ModelError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_THAT(opening(whole.substr(0, whole.size() / 2)), Fails<ModelError>("cut off"));
}

}  // namespace
}  // namespace tapetum::test
