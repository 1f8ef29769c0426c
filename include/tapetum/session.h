#pragma once

#include <map>
#include <string>

#include "tapetum/model.h"
#include "tapetum/tensor.h"

namespace tapetum::v1 {

/// Any ONNX graph whose operators Tapetum has. info() lists its `inputs` and `outputs`.
class TAPETUM_API Session : public Model {
 public:
  /// `model_id` is a .onnx file, or org/name/path.onnx on the hub. The default precision is fp32.
  /// Throws ModelError if it cannot be loaded.
  explicit Session(const std::string& model_id, const LoadOptions& options = {});
  /// The same, and then warmup(), which runs a graph of fixed sizes once.
  static Session from_pretrained(const std::string& model_id, const LoadOptions& options = {});

  /// Throws InputError if an input is missing, unknown, or of the wrong type or shape.
  std::map<std::string, Tensor> run(const std::map<std::string, Tensor>& inputs,
                                    const Cancellation& cancellation = {}) const;
};

}  // namespace tapetum::v1
