#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "models/common/model.h"
#include "models/common/source.h"

namespace tapetum {

/// What a folder under src/models gives the catalog, so that every tool serves its models.
struct ModelFamily {
  /// The values of `model_type` that it loads.
  std::vector<std::string_view> model_types;
  /// An object that starts with `family`, `task` and `components`.
  Json (*describe)(const ModelConfig& config);
  /// Asks the source for every file that `load` would.
  void (*fetch)(ModelSource& source);
  std::unique_ptr<Model> (*load)(ModelSource& source);

  bool loads(std::string_view model_type) const {
    return std::find(model_types.begin(), model_types.end(), model_type) != model_types.end();
  }
};

}  // namespace tapetum
