#include "fuzz/target.h"

#include <sys/mman.h>

#include <algorithm>
#include <stdexcept>

#include "base/files.h"
#include "base/text.h"
#include "support/sandbox.h"

namespace tapetum::fuzz {

std::vector<Target>& targets() {
  static std::vector<Target> linked;
  return linked;
}

void expect(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error(fmt::format("it is not true that {}", promise));
}

void expect_printable(std::string_view message) {
  if (printable(message) != message) expect(false, quote(message) + " is safe to print");
}

void touch(const Tensor& tensor) {
  if (tensor.dtype() == DType::kBool) {
    expect(std::all_of(tensor.bytes(), tensor.bytes() + tensor.byte_size(),
                       [](std::byte flag) { return flag <= std::byte{1}; }),
           "a bool is 0 or 1");
  }
  tensor.cast(tensor.dtype() == DType::kFloat64 ? DType::kInt64 : DType::kFloat64);
}

std::string file_with(std::string_view bytes) {
  static const Descriptor file(memfd_create("input", MFD_CLOEXEC));
  expect(pwrite(file.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes) &&
             ftruncate(file.get(), std::ssize(bytes)) == 0,
         "a file in memory can be written");
  return fmt::format("/proc/self/fd/{}", file.get());
}

std::string written_by(FunctionRef<void(const std::string& path)> write) {
  const test::TempFolder folder;
  write(folder / "seed");
  return read_file(folder / "seed", 1 << 20);
}

Strings words_in(std::string_view text) {
  Strings words;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(' ', start), text.size());
    words.emplace_back(text.substr(start, end - start));
  }
  return words;
}

}  // namespace tapetum::fuzz
