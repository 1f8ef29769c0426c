#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor.h"

namespace tapetum {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Reads what numpy.savez and numpy.savez_compressed write, in the file's order. A .npy file gives
/// one array with an empty name. Throws InputError, naming the file and the cause.
std::vector<NamedTensor> read_arrays(const std::filesystem::path& path);

struct ArchivedArray {
  std::string name;
  /// Its .npy file.
  std::string bytes;
};

/// Throws InputError if the archive is damaged, or unpacks to more than `limit` bytes.
std::vector<ArchivedArray> unpack_npz(std::string_view bytes, uint64_t limit);

/// What numpy.savez writes.
std::string encode_npz(std::span<const NamedTensor> arrays);
/// Writes as numpy.savez does, atomically.
void write_npz(const std::filesystem::path& path, std::span<const NamedTensor> arrays);

}  // namespace tapetum
