#pragma once

#include <optional>

#include "facade/ready_model.h"
#include "models/bevformer/detector.h"

namespace tapetum {

class ReadyBevFormer final : public ReadyModel {
 public:
  /// A limit that is absent comes from its variable, or else is the default.
  ReadyBevFormer(const LoadRequest& request, std::optional<double> max_gap_s,
                 std::optional<int64_t> max_streams);

  bevformer::Detector& detector() const { return *detector_; }

 private:
  void rehearse(const Cancellation* cancellation) const override;

  std::unique_ptr<bevformer::Detector> detector_;
};

}  // namespace tapetum
