#include "base/files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "base/mapped_file.h"
#include "base/tensor.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr uint64_t kLimit = 1 << 20;

/// Makes writes past `bytes` fail, as on a full disk.
class ScopedFileSizeLimit {
 public:
  explicit ScopedFileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &previous_);
    const rlimit limit{bytes, previous_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~ScopedFileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &previous_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit previous_{};
};

TEST(Descriptor, ClosesOnceWhenItsLastOwnerGoes) {
  const TempFolder folder;
  const int number = open(folder.write("a", "").c_str(), O_RDONLY);
  {
    Descriptor last;
    last = Descriptor(number);
    EXPECT_NE(fcntl(last.get(), F_GETFD), -1);
  }
  EXPECT_EQ(fcntl(number, F_GETFD), -1);
}

TEST(ReadFile, ReadsUpToTheLimit) {
  const TempFolder folder;
  const std::string bytes("a\0b", 3);
  EXPECT_EQ(read_file(folder.write("a", bytes), 3), bytes);
  EXPECT_EQ(read_file(folder.write("empty", ""), 0), "");
  EXPECT_THAT([&] { read_file(folder / "a", 2); },
              Fails<InputError>("larger than the limit of 2 B"));
}

TEST(ReadFile, SaysWhyItCannot) {
  const TempFolder folder;
  EXPECT_THAT([&] { read_file(folder / "a", kLimit); }, Fails<InputError>("/a': No such file"));
  EXPECT_THAT([&] { read_file(folder.path(), kLimit); }, Fails<InputError>("Is a directory"));
}

TEST(Files, APipeIsWrittenDirectlyAndReadToItsEnd) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const std::string bytes(300000, 'x');
  const std::jthread writer([&] { write_file_atomically(folder / "pipe", bytes); });
  EXPECT_EQ(read_file(folder / "pipe", kLimit), bytes);
  EXPECT_TRUE(fs::is_fifo(folder / "pipe"));
}

TEST(Files, KnowsWhichNamesStayInsideAFolder) {
  for (const char* name : {"a", "a/b.txt", "..a"}) EXPECT_TRUE(stays_inside_folder(name)) << name;
  for (const char* name : {"", "/a", "a/", "../a", "a/../../b", ".", "a\\b"}) {
    EXPECT_FALSE(stays_inside_folder(name)) << name;
  }
}

TEST(AtomicFile, ReplacesTheOldFileOnlyOnCommitAndKeepsItsPermissions) {
  const TempFolder folder;
  const fs::path path = folder.write("a", "old");
  fs::permissions(path, fs::perms::owner_all);
  AtomicFile file(path);
  file.write("ne");
  file.write("w");
  EXPECT_EQ(read_file(path, kLimit), "old");
  file.commit();
  EXPECT_EQ(read_file(path, kLimit), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
  EXPECT_THAT(folder.names(), ElementsAre("a"));
}

TEST(AtomicFile, LeavesNothingIfAbandoned) {
  const TempFolder folder;
  AtomicFile(folder / "a").write("half");
  EXPECT_THAT(folder.names(), IsEmpty());
}

TEST(AtomicFile, AFullDiskLeavesNoPartialFile) {
  const TempFolder folder;
  folder.write("old", "kept");
  for (const char* name : {"old", "new"}) {
    const auto write_too_much = [&] {
      const ScopedFileSizeLimit limit(100);
      write_file_atomically(folder / name, std::string(1000, 'x'));
    };
    EXPECT_THAT(write_too_much, Fails<Error>(std::string(name) + "': File too large"));
  }
  EXPECT_THAT(folder.names(), ElementsAre("old"));
  EXPECT_EQ(read_file(folder / "old", kLimit), "kept");
}

TEST(AtomicFile, WritesThroughLinksWhetherOrNotTheirTargetExists) {
  const TempFolder folder;
  fs::create_symlink("target", folder / "inner");
  fs::create_symlink(folder / "inner", folder / "outer");
  for (const char* text : {"first", "second"}) {
    write_file_atomically(folder / "outer", text);
    EXPECT_EQ(read_file(folder / "target", kLimit), text);
    EXPECT_TRUE(fs::is_symlink(folder / "outer"));
  }
}

TEST(AtomicFile, SaysWhyItCannotBeCreated) {
  const TempFolder folder;
  fs::create_symlink("loop", folder / "loop");
  EXPECT_THAT([&] { AtomicFile(folder / "no/a"); }, Fails<Error>("no/a': No such file"));
  EXPECT_THAT([&] { AtomicFile(folder / ""); }, Fails<Error>("Is a directory"));
  EXPECT_THAT([&] { AtomicFile(folder / "loop"); }, Fails<Error>("loop': "));
}

TEST(MappedFile, KeepsItsContentsAfterPagesAreReleased) {
  const TempFolder folder;
  const auto file = std::make_shared<MappedFile>(folder.write("a", std::string(9000, 'x') + "yz"));
  ASSERT_EQ(file->bytes().size(), 9002);
  const Tensor tail(DType::kUInt8, {2}, file->bytes().data() + 9000, file);
  tail.release_pages();
  EXPECT_THAT(tail.to_vector<int>(), ElementsAre('y', 'z'));
  EXPECT_TRUE(MappedFile(folder.write("empty", "")).bytes().empty());
}

TEST(MappedFile, RefusesAnythingButARegularFile) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { MappedFile(folder / "pipe"); }, Fails<InputError>("not a regular file"));
  EXPECT_THAT([&] { MappedFile(folder / ""); }, Fails<InputError>("not a regular file"));
  EXPECT_THAT([&] { MappedFile(folder / "a"); }, Fails<InputError>("/a': No such file"));
}

}  // namespace
}  // namespace tapetum::test
