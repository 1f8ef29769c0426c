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

/// Writes as numpy.savez does, atomically.
void write_npz(const std::filesystem::path& path, std::span<const NamedTensor> arrays);

}  // namespace tapetum
