#include "facade/ready_ptv3.h"

#include <nlohmann/json.hpp>

#include "models/ptv3/family.h"

namespace tapetum {

ReadyPtv3::ReadyPtv3(const LoadRequest& request) {
  const ModelOptions options = resolve_request(request, "PTV3_WEIGHTS_DIR");
  ptv3::variant_detects(options);  // A mistyped variant should not cost a download.
  ModelSource source(options, PTv3::kDefaultModel);
  model_.emplace(ptv3::load_package(source));
  introduce(options, model_->identity(), source.repository().folder(), model_->facts());
}

}  // namespace tapetum
