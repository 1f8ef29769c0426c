#pragma once

#include <optional>

#include "facade/ready_model.h"
#include "formats/npz.h"

namespace tapetum {

/// One ONNX file, whose inputs and outputs go by name.
class ReadyGraph final : public ReadyModel {
 public:
  /// `model_id` is the file, inside `weights_dir` if there is one. The default precision is fp32.
  explicit ReadyGraph(const LoadRequest& request);

  const Session& session() const { return *session_; }
  std::vector<NamedTensor> run(std::vector<NamedTensor> inputs,
                               const Cancellation* cancellation) const;

 private:
  void rehearse(const Cancellation* cancellation) const override;

  std::optional<Session> session_;
};

}  // namespace tapetum
