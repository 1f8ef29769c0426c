#pragma once

#include <memory>

#include "formats/tensor_file.h"

namespace tapetum {

/// Whether the file starts as torch.save's do, new or old. False if it cannot be read.
bool is_pytorch_file(const std::filesystem::path& path);

/// The state dict that torch.save wrote, bare or under `model` or `state_dict`, and without
/// DataParallel's `module.` prefix. Nothing in the file is run: one whose pickle names more than
/// tensors and plain data is refused.
std::unique_ptr<TensorFile> open_pytorch_archive(const std::filesystem::path& path);

}  // namespace tapetum
