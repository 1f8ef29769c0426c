#pragma once

#include "models/bevformer/motion.h"
#include "models/bevformer/visibility.h"
#include "models/common/family.h"

namespace tapetum::bevformer {

/// The two graphs, compiled.
class Networks final : public Model {
 public:
  /// Throws ModelError.
  explicit Networks(ModelSource& source);

  const ModelIdentity& identity() const override { return identity_; }
  std::vector<Component> components() const override;
  const Config& config() const { return config_; }
  int threads() const { return image_.placement().threads; }

  /// Throws InputError if a camera sees more cells than the device has room for.
  void check_capacity(const Visibility& visibility) const;
  /// One camera's features. Cameras go one at a time, which takes a sixth of the memory.
  Tensor encode(const Tensor& pixels, const Cancellation* cancellation) const;
  /// Gives the outputs of BevOutput. `history` is absent for a fresh frame.
  std::vector<Tensor> detect(std::vector<Tensor> features, const Visibility& visibility,
                             const Motion& motion, const Tensor& history,
                             const Cancellation* cancellation) const;

 private:
  Networks(ModelSource& source, const std::vector<PortableNetwork>& graphs);

  std::vector<Tensor> bev_inputs(std::vector<Tensor> features, const Visibility& visibility,
                                 const Motion& motion, const Tensor& history) const;

  Config config_;
  Session image_;
  Session bev_;
  ModelIdentity identity_;
};

}  // namespace tapetum::bevformer
