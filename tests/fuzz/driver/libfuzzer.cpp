// Joins libFuzzer to the one target that is linked with this. `--prepare FOLDER` writes that
// target's seeds and dictionary there, and exits.

#include <cstdlib>

#include "base/files.h"
#include "fuzz/target.h"

namespace tapetum::fuzz {
namespace {

void prepare(const Target& target, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder / "corpus");
  int count = 0;
  for (const std::string& seed : target.seeds()) {
    expect(target.read(seed), fmt::format("seed {} is sound", count));
    write_file_atomically(folder / "corpus" / fmt::format("seed-{}", count++), seed);
  }
  std::string dictionary;
  for (const std::string& word : target.words) {
    dictionary += '"';
    for (const uint8_t byte : word) dictionary += fmt::format("\\x{:02x}", byte);
    dictionary += "\"\n";
  }
  write_file_atomically(folder / "dictionary", dictionary);
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t room);

// libFuzzer looks these up by name.
#pragma GCC visibility push(default)

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  if (*count != 3 || std::string_view((*arguments)[1]) != "--prepare") return 0;
  prepare(targets().at(0), (*arguments)[2]);
  std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  targets().at(0).read({data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, unsigned seed) {
  Random random(seed);
  const auto mutate = targets().at(0).mutate;
  if (mutate == nullptr || random() % 4 == 0) return LLVMFuzzerMutate(data, size, room);
  return mutate({data, size}, random).copy(data, room);
}

#pragma GCC visibility pop

}  // namespace tapetum::fuzz
