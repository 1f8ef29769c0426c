#include "models/bevformer/files.h"

#include <algorithm>

#include "base/text.h"
#include "models/bevformer/network/graphs.h"
#include "models/common/artifact.h"

namespace tapetum::bevformer {
namespace {

constexpr std::array<std::string_view, 2> kPublishedNames = {"bevformer_small_epoch_24.safetensors",
                                                             "bevformer_small_epoch_24.pth"};
constexpr std::string_view kTelltaleWeight = "pts_bbox_head.bev_embedding.weight";
/// What training on several GPUs puts before each name.
constexpr std::string_view kWrapper = "module";

std::string built_name(std::string_view role) { return fmt::format("{}_{}", role, kArtifactGraph); }

bool is_wrapped(const Checkpoint& checkpoint) {
  return checkpoint.contains(fmt::format("{}.{}", kWrapper, kTelltaleWeight));
}

Checkpoint open_checkpoint(const Repository& repository) {
  // A file that the user named comes first, and stands in for the usual name.
  if (!repository.commit().empty() || !repository.find(Checkpoint::kWeightsName)) {
    for (const std::string_view name : kPublishedNames) {
      if (const auto path = repository.find(name)) return Checkpoint::open(*path);
    }
  }
  if (repository.find(Checkpoint::kWeightsName) || repository.find(Checkpoint::kIndexName)) {
    return Checkpoint::from(repository);
  }
  return Checkpoint::open(repository.file(kPublishedNames[0]));
}

Weights open_weights(ModelSource& source) {
  if (source.options().random_weights) return Weights::generated(nullptr, made_up_parameter);
  const Checkpoint checkpoint = open_checkpoint(source.repository());
  const Weights weights = source.weights(checkpoint);
  return is_wrapped(checkpoint) ? weights[kWrapper] : weights;
}

bool is_built(ModelSource& source) {
  if (!source.options().graphs.empty()) return true;
  return source.has_graphs() && source.repository().find(built_name(kBevRole));
}

}  // namespace

bool recognise(ModelSource& source) {
  const Repository& repository = source.repository();
  if (!source.options().graphs.empty())
    return source.options().graphs.contains(std::string(kBevRole));
  if (to_lower(repository.name()) == kDefaultModel) return true;
  if (repository.commit().empty()) {
    if (const auto path = repository.find(Checkpoint::kWeightsName)) {
      const Checkpoint checkpoint = Checkpoint::open(*path);
      return checkpoint.contains(kTelltaleWeight) || is_wrapped(checkpoint);
    }
  }
  return std::ranges::any_of(repository.list(), [](const RepositoryFile& file) {
    return std::ranges::count(kPublishedNames, file.name) > 0 || file.name == built_name(kBevRole);
  });
}

std::vector<PortableNetwork> portable_networks(ModelSource& source) {
  const Config config = read_config(source.config());
  std::vector<PortableNetwork> networks = {{std::string(kImageRole), "image-feature-extraction"},
                                           {std::string(kBevRole), std::string(kTask)}};
  if (is_built(source)) {
    for (PortableNetwork& network : networks) {
      const StoredGraph file = source.options().graphs.empty()
                                   ? source.open_graph(built_name(network.role))
                                   : source.named_graph(network.role);
      network.sources = [file] { return file.files(); };
      network.graph = [file, &source] { return file.graph(source.options().observer); };
    }
    return networks;
  }
  networks[0].sources = networks[1].sources = [&source] {
    open_weights(source);
    return source.files();
  };
  networks[0].graph = [config, &source] { return image_graph(open_weights(source), config); };
  networks[1].graph = [config, &source] { return bev_graph(open_weights(source), config); };
  return networks;
}

}  // namespace tapetum::bevformer
