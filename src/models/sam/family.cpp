#include "models/sam/family.h"

#include <nlohmann/json.hpp>

#include "models/sam/checkpoint_networks.h"
#include "models/sam/config.h"
#include "models/sam/onnx/discovery.h"
#include "models/sam/onnx/export.h"
#include "models/sam/onnx/onnx_networks.h"
#include "models/sam/serving/service.h"

namespace tapetum::sam {
namespace {

constexpr const char* kTask = "mask-generation";
constexpr const char* kEncoderTask = "image-feature-extraction";

std::string describe_encoder(const VitConfig& vit) {
  return fmt::format("ViT, {} blocks, {} wide", vit.windows.size(), vit.width);
}

std::string describe_encoder(const HieraConfig& hiera) {
  size_t blocks = 0;
  for (const auto& stage : hiera.stages) blocks += stage.size();
  return fmt::format("Hiera, {} blocks in {} stages, {} to {} wide", blocks, hiera.stages.size(),
                     hiera.patch_width, hiera.stages.back().back().width);
}

Json heading(std::string_view family) {
  return {{"family", family},
          {"task", kTask},
          {"components", Json::array({kEncoderRole, kDecoderRole})}};
}

Json describe_checkpoint(const ModelConfig& file) {
  const Config config = read_config(file);
  const bool pads = read_processing(config, {}).fit == Fit::kPad;
  Json facts = heading(config.generation == Generation::kSam ? "SAM" : "SAM 2");
  facts.update(
      {{"encoder", std::visit([](const auto& encoder) { return describe_encoder(encoder); },
                              config.image_encoder)},
       {"input_size", config.input_size},
       {"resize", pads ? "pad" : "stretch"},
       {"logits_size", config.logits_size()},
       {"candidates", config.mask_decoder.candidates},
       {"prompt_kinds", Json::array({"point", "box", "mask"})}});
  return facts;
}

std::string_view family_name(std::string_view model_type, bool second_generation) {
  if (model_type.starts_with("sam3")) return "SAM 3 tracker";
  if (model_type.starts_with("edgetam")) return "EdgeTAM";
  return second_generation ? "SAM 2" : "SAM";
}

/// Graphs hold their weights, so those on the hub are only listed.
Json describe_graphs(ModelSource& source) {
  const std::string type = source.model_type();
  Json facts = heading(family_name(type, type.starts_with("sam2")));
  facts["format"] = "onnx";
  if (!source.repository().commit().empty()) {
    for (const auto& [name, size] : source.onnx_files()) {
      facts["onnx_files"].push_back({{"name", name}, {"bytes", size}});
    }
    return facts;
  }
  const GraphPair pair = find_pair(source);
  const DecoderSignature& decoder = pair.signature;
  Json kinds = Json::array({"point"});
  if (decoder.boxes != BoxPrompt::kNone) kinds.push_back("box");
  if (decoder.takes_mask) kinds.push_back("mask");
  facts.update({{"family", family_name(type, decoder.second_generation)},
                {"signature", decoder.family},
                {kEncoderRole, pair.encoder.name()},
                {kDecoderRole, pair.decoder.name()},
                {"resize", decoder.second_generation ? "stretch" : "pad"},
                {"prompt_kinds", kinds}});
  return facts;
}

Json describe(ModelSource& source) {
  return source.has_graphs() ? describe_graphs(source) : describe_checkpoint(source.config());
}

void fetch(ModelSource& source) {
  read_normalisation(source.image_processor(), {});
  if (source.has_graphs()) {
    const GraphPair pair = find_pair(source);
    source.keep(pair.encoder);
    source.keep(pair.decoder);
  } else {
    read_config(source.config());
    source.weights();
  }
}

std::unique_ptr<Model> load(ModelSource& source) { return load_networks(source); }

std::unique_ptr<Service> serve(ModelSource& source, const ServiceOptions& options) {
  return make_service(load_networks(source), options);
}

std::vector<PortableNetwork> portable_networks(ModelSource& source) {
  read_normalisation(source.image_processor(), {});
  std::vector<PortableNetwork> networks = {{std::string(kEncoderRole), kEncoderTask},
                                           {std::string(kDecoderRole), kTask}};
  if (source.has_graphs()) {
    const auto publish = [&source](PortableNetwork& network, const StoredGraph& file) {
      network.sources = [file] { return file.files(); };
      network.graph = [file, &source] { return file.graph(source.options().observer); };
    };
    const GraphPair pair = find_pair(source);
    publish(networks[0], pair.encoder);
    publish(networks[1], pair.decoder);
    return networks;
  }
  const Config config = read_config(source.config());
  const auto checkpoint = [&source] {
    source.weights();
    return source.files();
  };
  networks[0].sources = networks[1].sources = checkpoint;
  networks[0].graph = [config, &source] { return exported_encoder(source.weights(), config); };
  networks[1].graph = [config, &source] { return exported_decoder(source.weights(), config); };
  return networks;
}

}  // namespace

std::unique_ptr<SamNetworks> load_networks(ModelSource& source) {
  std::unique_ptr<SamNetworks> networks =
      source.has_graphs() ? load_onnx_networks(source) : load_checkpoint_networks(source);
  const ModelOptions& options = source.options();
  if (options.session.precision == Precision::kFp16 &&
      networks->identity().precision != Precision::kFp16) {
    options.observer.warn(
        "the model has no fp16 graphs, so it runs as it is stored; `tapetum build --precision "
        "fp16` makes them");
  }
  return networks;
}

ModelFamily family() {
  return {
      .model_types = {"sam", "sam2", "sam2_video"},
      .graph_model_types = {"", "edgetam", "edgetam_video", "sam3_tracker", "sam3_tracker_video"},
      .describe = describe,
      .fetch = fetch,
      .load = load,
      .serve = serve,
      .portable_networks = portable_networks};
}

}  // namespace tapetum::sam
