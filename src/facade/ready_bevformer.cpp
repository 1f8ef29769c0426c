#include "facade/ready_bevformer.h"

#include <nlohmann/json.hpp>

#include "models/bevformer/files.h"

namespace tapetum {

ReadyBevFormer::ReadyBevFormer(const LoadRequest& request, std::optional<double> max_gap_s,
                               std::optional<int64_t> max_streams) {
  auto limits = bevformer::StreamLimits::from_environment();
  limits = {max_gap_s.value_or(limits.max_gap_s), max_streams.value_or(limits.max_streams)};
  limits.check();
  const ModelOptions options = resolve_request(request, bevformer::kWeightsVariable);
  ModelSource source(options, bevformer::kDefaultModel);
  detector_ = std::make_unique<bevformer::Detector>(bevformer::Detector::load(source), limits);
  introduce(options, detector_->networks().identity(), source.repository().folder(),
            detector_->facts());
}

void ReadyBevFormer::rehearse(const Cancellation* cancellation) const {
  detector_->warm_up(cancellation);
}

}  // namespace tapetum
