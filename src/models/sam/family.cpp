#include "models/sam/family.h"

#include <nlohmann/json.hpp>

#include "models/sam/checkpoint_networks.h"
#include "models/sam/config.h"

namespace tapetum::sam {
namespace {

std::string describe_encoder(const VitConfig& vit) {
  return fmt::format("ViT, {} blocks, {} wide", vit.windows.size(), vit.width);
}

std::string describe_encoder(const HieraConfig& hiera) {
  size_t blocks = 0;
  for (const auto& stage : hiera.stages) blocks += stage.size();
  return fmt::format("Hiera, {} blocks in {} stages, {} to {} wide", blocks, hiera.stages.size(),
                     hiera.patch_width, hiera.stages.back().back().width);
}

Json describe(const ModelConfig& file) {
  const Config config = read_config(file);
  const bool pads = read_processing(config, {}).fit == Fit::kPad;
  return {{"family", config.generation == Generation::kSam ? "SAM" : "SAM 2"},
          {"task", "mask-generation"},
          {"components", Json::array({kEncoderRole, kDecoderRole})},
          {"encoder", std::visit([](const auto& encoder) { return describe_encoder(encoder); },
                                 config.image_encoder)},
          {"input_size", config.input_size},
          {"resize", pads ? "pad" : "stretch"},
          {"logits_size", config.logits_size()},
          {"candidates", config.mask_decoder.candidates},
          {"prompt_kinds", Json::array({"point", "box", "mask"})}};
}

void fetch(ModelSource& source) {
  read_processing(read_config(source.config()), source.image_processor());
  source.weights();
}

std::unique_ptr<Model> load(ModelSource& source) { return load_checkpoint_networks(source); }

}  // namespace

ModelFamily family() { return {{"sam", "sam2", "sam2_video"}, describe, fetch, load}; }

}  // namespace tapetum::sam
