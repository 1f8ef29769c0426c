#pragma once

#include <filesystem>
#include <functional>

#include "formats/onnx/model.h"

namespace tapetum::onnx {

/// Reads a model's tensors, in place where they are aligned, and promotes float16 to float32.
class TensorReader {
 public:
  using FindExternal = std::function<std::filesystem::path(const std::string& location)>;

  TensorReader(const Model& model, FindExternal find_external)
      : file_(model.file), find_external_(std::move(find_external)) {}

  /// Throws ModelError if the data does not fit the shape, or the type is not one of ours.
  Tensor read(const TensorProto& tensor);

 private:
  Tensor read_as_stored(const TensorProto& tensor, DType dtype);
  Tensor read_external(const TensorProto& tensor, const ExternalData& data, DType dtype);

  std::shared_ptr<const MappedFile> file_;
  FindExternal find_external_;
  std::map<std::string, std::shared_ptr<const MappedFile>> sidecars_;
};

}  // namespace tapetum::onnx
