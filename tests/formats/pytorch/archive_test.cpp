#include "formats/pytorch/archive.h"

#include "formats/checkpoint.h"
#include "formats/pytorch/files.h"
#include "support/errors.h"
#include "support/sandbox.h"

// Files that PyTorch itself wrote are read in tests/full/test_pytorch_files.py.
namespace tapetum::test {
namespace {

using namespace std::string_literals;
using namespace torch;
using testing::ElementsAre;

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

TEST_F(PyTorchArchive, RepeatsElementsOnlyWithinReason) {
  const Checkpoint file = open(archive_of(pickled("few") + pickled_view(1, {2, 2}, {0, 1}) +
                                          pickled("many") + pickled_view(0, {1 << 30}, {0})));
  EXPECT_THAT(file.tensor("few").to_vector<float>(), ElementsAre(1, 2, 1, 2));
  EXPECT_THAT([&] { file.tensor("many"); }, Fails<ModelError>("to fill 4.0 GiB"));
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
