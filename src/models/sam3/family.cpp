#include "models/sam3/family.h"

#include <nlohmann/json.hpp>

#include "models/sam/serving/service.h"
#include "models/sam3/graphs.h"
#include "models/sam3/networks.h"
#include "models/sam3/weights.h"

namespace tapetum::sam3 {
namespace {

Json describe(ModelSource& source) {
  const Config config = read_config(source.config());
  const Stack& vit = config.vit.stack;
  return {{"family", "SAM3"},
          {"task", "mask-generation"},
          {"components", Json::array({sam::kEncoderRole, kGeometryRole, kTextRole, kDetectorRole,
                                      kMaskNeckRole, kMaskRole})},
          {"encoder", fmt::format("ViT, {} blocks, {} wide", vit.layers, vit.width)},
          {"input_size", config.input_size},
          {"resize", "stretch"},
          {"logits_size", config.logits_size()},
          {"queries", config.queries},
          {"text_tokens", config.text.context - 2},
          {"prompt_kinds", has_tracker(source) ? Json::array({"point", "box", "mask", "text"})
                                               : Json::array({"text"})}};
}

void fetch(ModelSource& source) {
  read_processing(source, read_config(source.config()));
  find_vocabulary(source);
  open_weights(source);
}

std::unique_ptr<Model> load(ModelSource& source) { return load_networks(source); }

std::unique_ptr<Service> serve(ModelSource& source, const ServiceOptions& options) {
  return sam::make_service(load_networks(source), options);
}

std::vector<PortableNetwork> portable_networks(ModelSource& source) {
  const Config config = read_config(source.config());
  const auto network = [&](std::string_view role, const char* task,
                           Graph (*graph)(const Weights&, const Config&)) -> PortableNetwork {
    return {std::string(role), task,
            [&source] {
              open_weights(source);
              return source.files();
            },
            [&source, config, graph] { return graph(open_weights(source).detector, config); }};
  };
  return {network(sam::kEncoderRole, "image-feature-extraction", image_encoder_graph),
          network(kGeometryRole, "feature-extraction", geometry_encoder_graph),
          network(kTextRole, "feature-extraction", text_encoder_graph),
          network(kDetectorRole, "zero-shot-object-detection", detector_graph),
          network(kMaskNeckRole, "image-feature-extraction", mask_neck_graph),
          network(kMaskRole, "mask-generation", mask_decoder_graph)};
}

/// A lone checkpoint is often all that people have.
bool recognises(ModelSource& source) { return holds_checkpoint(source.repository()); }

}  // namespace

ModelFamily family() {
  return {.model_types = {"sam3_video", "sam3"},
          .describe = describe,
          .fetch = fetch,
          .load = load,
          .serve = serve,
          .portable_networks = portable_networks,
          .recognises = recognises};
}

}  // namespace tapetum::sam3
