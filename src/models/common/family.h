#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "models/common/model.h"
#include "models/common/source.h"

namespace tapetum {

class Service;
struct ServiceOptions;

/// One of a model's networks as other runtimes can use it.
struct PortableNetwork {
  std::string role;
  /// As winml names the job of this network alone.
  std::string task;
  /// Fetches the files that it is made from.
  std::function<std::vector<std::filesystem::path>()> sources;
  std::function<Graph()> graph;
};

/// What a folder under src/models gives the catalog, so that every tool serves its models.
struct ModelFamily {
  /// The values of `model_type` that it loads.
  std::vector<std::string_view> model_types;
  /// Those that it loads only from ONNX graphs; "" is for graphs without a config.json.
  std::vector<std::string_view> graph_model_types;
  /// An object that starts with `family`, `task` and `components`.
  Json (*describe)(ModelSource& source);
  /// Asks the source for every file that `load` would.
  void (*fetch)(ModelSource& source);
  std::unique_ptr<Model> (*load)(ModelSource& source);
  std::unique_ptr<Service> (*serve)(ModelSource& source, const ServiceOptions& options);
  /// The results refer to `source`, whose files() by then hold the model's settings.
  std::vector<PortableNetwork> (*portable_networks)(ModelSource& source);
  /// For a family that is published without a config.json: whether the files are its own.
  bool (*recognises)(ModelSource& source) = nullptr;
  bool has_variants = false;
  /// A hub id whose configuration is built in, so that `make_up` can give it generated weights
  /// without any of its files.
  std::string_view published_as;
  std::unique_ptr<Model> (*make_up)(const ModelOptions& options) = nullptr;

  void claim_if_recognised(ModelSource& source) const {
    if (recognises != nullptr && source.lacks_config() && recognises(source)) {
      source.assume_type(model_types.front());
    }
  }

  bool loads(ModelSource& source) const {
    claim_if_recognised(source);
    const std::string type = source.model_type();
    const auto among = [&](const std::vector<std::string_view>& types) {
      return std::find(types.begin(), types.end(), type) != types.end();
    };
    return among(model_types) || (among(graph_model_types) && source.has_graphs());
  }
};

}  // namespace tapetum
