#include "formats/safetensors.h"

#include "fuzz/tensor_files.h"

namespace tapetum::fuzz::safetensors {
namespace {

/// A leading '{' asks for a true length before the header, which ends at the first line's end.
std::string framed(std::string_view bytes) {
  if (!bytes.starts_with('{')) return std::string(bytes);
  const uint64_t length = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
  return std::string(reinterpret_cast<const char*>(&length), sizeof length).append(bytes);
}

bool read(std::string_view bytes) {
  return accepts<ModelError>([&] { touch_all(SafetensorsFile(file_with(framed(bytes)))); });
}

Strings seeds() {
  Strings files = {written_by([](const std::string& path) {
    write_safetensors(path, sample_tensors(), {{"format", "pt"}});
  })};
  for (const auto& [name, tensor] : sample_tensors()) {
    std::string file = written_by([one = NamedTensors{{name, tensor}}](const std::string& path) {
      write_safetensors(path, one);
    });
    files.push_back(file.insert(file.size() - tensor.byte_size(), "\n").substr(sizeof(uint64_t)));
  }
  return files;
}

const Registration registration(
    {"safetensors", read, seeds,
     words_in(R"("dtype": "shape": "data_offsets": "__metadata__": "BF16" "F64" "BOOL" "I16" )"
              R"("U64" "F8_E4M3" null [] {} -1 1e9 4294967296 9223372036854775807 )"
              R"(18446744073709551615 \u0000)")});

}  // namespace
}  // namespace tapetum::fuzz::safetensors
