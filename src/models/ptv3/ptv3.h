#pragma once

#include <functional>
#include <memory>

#include "models/common/source.h"
#include "models/ptv3/network/binding.h"
#include "models/ptv3/result.h"

namespace tapetum {

/// Autoware's Point Transformer V3: a label for each point of a LiDAR cloud, and 3D boxes. Any
/// number of threads may use one at once.
class PTv3 final : public Model {
 public:
  static constexpr std::string_view kDefaultModel = "AutowareFoundation/ptv3";
  static constexpr std::string_view kTask = "lidar-segmentation";

  /// A cloud, ready for the networks.
  struct Frame {
    ptv3::Result result;
    const Cancellation* cancellation = nullptr;
    /// In base_link.
    std::vector<CloudPoint> points;
    ptv3::Voxels voxels;
    /// Empty if the networks are not to run.
    ptv3::Tables tables;
  };

  /// Throws ModelError if the model cannot be loaded, and InputError for a bad option.
  static PTv3 from_pretrained(const ModelOptions& options);
  /// `graph_of` gives the network of each role that the variant needs, and a name for messages.
  PTv3(ptv3::Package package, ModelIdentity identity, const ModelOptions& options,
       const std::function<std::pair<Graph, std::string>(ptv3::Role)>& graph_of);

  /// Throws InputError, before any network runs, if the cloud has too many voxels once pooled.
  ptv3::Result predict(PointCloud cloud, const ptv3::Options& options = {}) const {
    return finish(prepare(std::move(cloud), options));
  }

  /// The two halves of that. Only the second keeps the machine busy.
  Frame prepare(PointCloud cloud, const ptv3::Options& options) const;
  ptv3::Result finish(Frame frame) const;

  void warm_up(const Cancellation* cancellation) const;

  const ptv3::Package& package() const { return *package_; }
  bool detects() const { return sessions_.size() > ptv3::kDetectionHead; }
  /// Its task, variant, classes, crop and defaults.
  Json facts() const;

  const ModelIdentity& identity() const override { return identity_; }
  std::vector<Component> components() const override;

 private:
  std::shared_ptr<const ptv3::Package> package_;
  ModelIdentity identity_;
  ptv3::Grids grids_;
  /// In the order of the roles.
  std::vector<Session> sessions_;
  Workers workers_;
  ptv3::TableMemory memory_{package_->stages()};
};

namespace ptv3 {

/// Whether the variant, or else PTV3_VARIANT, has the detection head. Throws InputError if it is
/// neither "seg" nor "seg_det".
bool variant_detects(const ModelOptions& options);

}  // namespace ptv3
}  // namespace tapetum
