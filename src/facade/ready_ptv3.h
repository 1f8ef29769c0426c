#pragma once

#include <optional>

#include "facade/ready_model.h"
#include "models/ptv3/ptv3.h"

namespace tapetum {

class ReadyPtv3 final : public ReadyModel {
 public:
  explicit ReadyPtv3(const LoadRequest& request);

  const PTv3& model() const { return *model_; }

 private:
  void rehearse(const Cancellation* cancellation) const override { model_->warm_up(cancellation); }

  std::optional<PTv3> model_;
};

}  // namespace tapetum
