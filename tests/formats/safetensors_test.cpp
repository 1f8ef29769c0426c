#include "formats/safetensors.h"

#include <gmock/gmock.h>

#include "formats/checkpoint.h"
#include "support/errors.h"
#include "support/sandbox.h"
#include "support/tensors.h"

namespace tapetum::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Field;

std::string file_of(const std::string& header, const std::string& data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

std::string entry(const std::string& name, const std::string& type, const std::string& shape,
                  int64_t begin, int64_t end) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", name, type,
                     shape, begin, end);
}

class Safetensors : public testing::Test {
 protected:
  SafetensorsFile open(const std::string& bytes) const {
    return SafetensorsFile(folder.write("w.safetensors", bytes));
  }

  void expect_refused(const std::string& bytes, const std::string& cause) const {
    EXPECT_THAT([&] { open(bytes); }, Fails<ModelError>(cause));
    EXPECT_THAT([&] { open(bytes); }, Fails<ModelError>("w.safetensors"));
  }

  TempFolder folder;
};

TEST_F(Safetensors, ReadsAFileWrittenByHand) {
  const SafetensorsFile file =
      open(file_of(R"({"__metadata__":{"format":"pt"},)" + entry("b", "I16", "[2,1]", 0, 4) + "," +
                       entry("a", "BF16", "[]", 4, 6) + "}  ",
                   "\x01\x02\xff\xff\xc0\x3f"));
  EXPECT_THAT(file.tensor("b").to_vector<int32_t>(), ElementsAre(0x201, -1));
  EXPECT_THAT(file.tensor("b").shape(), ElementsAre(2, 1));
  EXPECT_THAT(file.tensor("a").to_vector<float>(), ElementsAre(1.5F));
  EXPECT_EQ(file.metadata().at("format"), "pt");
  EXPECT_THAT(file.contents(), ElementsAre(Field(&StoredTensor::type, "bfloat16"),
                                           Field(&StoredTensor::byte_size, 4)));
}

TEST_F(Safetensors, EveryTypeComesBackWithoutACopy) {
  NamedTensors tensors = {{"empty", Tensor::zeros(DType::kFloat32, {0, 3})}};
  for (const int number : {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16}) {
    const auto dtype = static_cast<DType>(number);
    tensors[std::string(name_of(dtype))] = random_tensor({3, 5}, 100).cast(dtype);
  }
  write_safetensors(folder / "all.safetensors", tensors, {{"note", "caf\xc3\xa9"}});

  const SafetensorsFile file(folder / "all.safetensors");
  for (const auto& [name, tensor] : tensors) {
    EXPECT_TRUE(close(file.tensor(name), tensor, 0)) << name;
    const Tensor first = file.tensor(name);
    EXPECT_EQ(first.bytes(), file.tensor(name).bytes()) << name;
  }
  EXPECT_EQ(file.metadata().at("note"), "caf\xc3\xa9");
  EXPECT_THAT(folder.names(), ElementsAre("all.safetensors"));
}

TEST_F(Safetensors, HoldsNoTensorsAtAll) {
  write_safetensors(folder / "none.safetensors", {});
  EXPECT_THAT(SafetensorsFile(folder / "none.safetensors").contents(), testing::IsEmpty());
}

TEST_F(Safetensors, AlignsMisalignedTensorsWhichOutliveTheFile) {
  for (const size_t padding : {0, 1, 2, 3}) {
    const std::string header =
        "{" + entry("x", "F32", "[1]", 0, 4) + "}" + std::string(padding, ' ');
    const Tensor tensor = open(file_of(header, std::string("\0\0\xc0\x3f", 4))).tensor("x");
    EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.bytes()) % sizeof(float), 0);
    EXPECT_EQ(tensor.data<float>()[0], 1.5F);
  }
}

TEST_F(Safetensors, TakesAnyNonzeroByteForTrue) {
  const Tensor flags =
      open(file_of("{" + entry("x", "BOOL", "[1]", 0, 1) + "}", "\xff")).tensor("x");
  EXPECT_EQ(flags.bytes()[0], std::byte{1});
}

TEST_F(Safetensors, AnUnknownTypeFailsOnlyWhenAskedFor) {
  const SafetensorsFile file = open(file_of(
      "{" + entry("odd", "F8_E4M3", "[1]", 0, 1) + "," + entry("x", "U8", "[1]", 1, 2) + "}",
      "ab"));
  EXPECT_EQ(file.tensor("x").data<uint8_t>()[0], 'b');
  EXPECT_EQ(file.contents()[0].type, "F8_E4M3");
  EXPECT_THAT([&] { file.tensor("odd"); }, Fails<ModelError>("'F8_E4M3', which is not supported"));
  EXPECT_THAT([&] { file.tensor("y"); }, Fails<ModelError>("has no tensor 'y'"));
}

TEST_F(Safetensors, RefusesAFileCutOffAnywhere) {
  const std::string whole = file_of("{" + entry("x", "F32", "[2]", 0, 8) + "}", "12345678");
  for (size_t size = 0; size < whole.size(); ++size) {
    expect_refused(whole.substr(0, size), size > 8 ? "is cut off" : "not a safetensors file");
  }
}

TEST_F(Safetensors, NamesWhatWasSavedInPlaceOfWeights) {
  expect_refused("", "it is empty");
  expect_refused("version https://git-lfs.github.com/spec/v1\noid sha256:48c1\n", "git lfs pull");
  expect_refused("\n<!DOCTYPE html><html>Sign in</html>", "a web page");
  expect_refused("PK\x03\x04 and the rest of an archive", "PyTorch checkpoint");
  expect_refused("Entry not found", "does not start with the format's header");
  EXPECT_THAT([&] { SafetensorsFile(folder / "absent"); }, Fails<ModelError>("No such file"));
}

TEST_F(Safetensors, RefusesHeadersThatContradictTheData) {
  const auto refuse = [&](const std::string& entries, const std::string& cause) {
    expect_refused(file_of("{" + entries + "}", "1234"), cause);
  };
  refuse(entry("a", "U8", "[3]", 0, 3) + "," + entry("b", "U8", "[2]", 2, 4),
         "'a' and 'b' overlap");
  refuse(entry("a", "U8", "[4]", 1000, 1004), "starts at offset 1000");
  refuse(entry("a", "U8", "[1000]", 0, 1000), "is cut off");
  refuse(entry("a", "U8", "[3]", 0, 3), "stray bytes");
  refuse(entry("a", "F32", "[2]", 0, 4), "is float32[2] but is given 4 bytes");
  refuse(entry("a", "U8", "[4611686018427387905,4]", 0, 4), "too large");
  refuse(entry("a", "U8", "[4]", 0, 4) + "," + entry("a", "U8", "[4]", 0, 4), "twice");
  refuse("\"a\"", "not valid JSON");
  for (const std::string& bad : {entry("a", "U8", "[-4]", 0, 4), entry("a", "U8", "[4]", 4, 0),
                                 entry("a", "U8", "4", 0, 4), std::string("\"a\":1")}) {
    refuse(bad, "needs a valid dtype, shape and data_offsets");
  }
}

class Shards : public testing::Test {
 protected:
  Shards() {
    write_safetensors(folder / "1.safetensors", {{"b", b}, {"unlisted", b}});
    write_safetensors(folder / "2.safetensors", {{"a", a}});
  }

  fs::path index(const std::string& weight_map) const {
    return folder.write("model.safetensors.index.json", R"({"weight_map":)" + weight_map + "}");
  }

  TempFolder folder;
  Tensor a = random_tensor({4});
  Tensor b = random_tensor({2, 2}).cast(DType::kFloat16);
};

/// The part of a Repository that a Checkpoint uses.
struct Files {
  fs::path folder;

  std::optional<fs::path> find(std::string_view name) const {
    return fs::exists(folder / name) ? std::optional(folder / name) : std::nullopt;
  }

  fs::path file(std::string_view name) const {
    if (!find(name)) fail<ModelError>("there is no {}", name);
    return folder / name;
  }
};

TEST_F(Shards, JoinIntoOneCheckpoint) {
  const Checkpoint checkpoint =
      Checkpoint::open(index(R"({"a":"2.safetensors","b":"1.safetensors"})"));
  EXPECT_TRUE(close(checkpoint.tensor("a"), a, 0));
  EXPECT_TRUE(close(checkpoint.tensor("b"), b, 0));
  EXPECT_THAT(checkpoint.contents(),
              ElementsAre(Field(&StoredTensor::name, "a"), Field(&StoredTensor::name, "b")));
  EXPECT_THAT([&] { checkpoint.tensor("unlisted"); },
              Fails<ModelError>("index.json' has no tensor 'unlisted'"));
}

TEST_F(Shards, AreUsedOnlyWithoutWholeWeights) {
  const Files files{folder.path()};
  EXPECT_THAT([&] { Checkpoint::from(files); }, Fails<ModelError>("there is no model.safetensors"));
  index(R"({"a":"2.safetensors"})");
  EXPECT_TRUE(Checkpoint::from(files).contains("a"));
  write_safetensors(folder / "model.safetensors", {{"whole", a}});
  EXPECT_TRUE(Checkpoint::from(files).contains("whole"));
}

TEST_F(Shards, MustKeepTheIndexsPromises) {
  EXPECT_THAT([&] { Checkpoint::open(index(R"({"a":"1.safetensors"})")); },
              Fails<ModelError>("1.safetensors' lacks the tensor 'a'"));
  EXPECT_THAT([&] { Checkpoint::open(index(R"({"a":"3.safetensors"})")); },
              Fails<ModelError>("3.safetensors': No such file"));
  EXPECT_THAT([&] { Checkpoint::open(index("[]")); }, Fails<ModelError>("weight_map"));
  EXPECT_THAT([&] { Checkpoint::open(index("{")); }, Fails<ModelError>("not valid JSON"));
}

TEST_F(Shards, StayInsideTheFolder) {
  const Checkpoint::Locate never = [](const std::string& name) {
    ADD_FAILURE() << "asked for " << name;
    return fs::path();
  };
  for (const std::string shard :
       {R"("../x")", R"("/x")", R"("a/../../x")", R"("")", R"("a\u0000b")", "7"}) {
    EXPECT_THAT([&] { Checkpoint::open_sharded(index(R"({"a":)" + shard + "}"), never); },
                Fails<ModelError>("not a file in the model's folder"));
  }
}

}  // namespace
}  // namespace tapetum::test
