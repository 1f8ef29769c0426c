#include "models/sam/onnx/discovery.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/text.h"
#include "models/sam/networks.h"

namespace tapetum::sam {
namespace {

// A pair costs the sum of its graphs' costs. Each is more than two of the one before.
constexpr int kOtherFloatCost = 1;
constexpr int kQuantisedCost = 3;
constexpr int kUnrunnableCost = 7;

constexpr std::string_view kHowToChoose =
    "name the two as -m image-encoder=PATH -m prompt-decoder=PATH";

int cost_of(WeightStorage storage, Precision wanted) {
  if (storage == WeightStorage::kQuantised) return kQuantisedCost;
  return (storage == WeightStorage::kFloat16) == (wanted == Precision::kFp16) ? 0 : kOtherFloatCost;
}

std::optional<GraphPair> as_pair(const StoredGraph& encoder, const StoredGraph& decoder) {
  const auto signature = decoder_signature(decoder.summary());
  const auto features = signature ? feature_sources(encoder.summary(), *signature) : std::nullopt;
  if (!features) return std::nullopt;
  return GraphPair{encoder, decoder, *signature, *features};
}

std::string describe_graphs(std::span<const StoredGraph> graphs) {
  std::vector<std::string> parts;
  for (const StoredGraph& graph : graphs) {
    parts.push_back(fmt::format("{} is {}", quote(graph.name()), describe_ports(graph.summary())));
  }
  return join(parts, "; ");
}

/// The cheapest pairs among the graphs seen so far.
class Contest {
 public:
  explicit Contest(Precision wanted) : wanted_(wanted) {}

  void enter(const StoredGraph& graph) {
    for (const StoredGraph& other : graphs_) {
      consider(graph, other);
      consider(other, graph);
    }
    graphs_.push_back(graph);
  }

  /// Whether files that cost `cost` or more would be read in vain. One more quantised variant
  /// could only lengthen the list of those that tie.
  bool is_settled(int cost) const {
    const bool quantised_tie = cost == kQuantisedCost && best_.size() > 1;
    return best_cost_ < (quantised_tie ? kUnrunnableCost : cost);
  }

  GraphPair winner(const std::string& model) const {
    if (best_.size() == 1) return best_.front();
    if (best_.empty()) {
      fail<ModelError>("{} has no image encoder and prompt decoder that fit together: {}; {}",
                       quote(model), describe_graphs(graphs_), kHowToChoose);
    }
    std::vector<std::string> pairs;
    pairs.reserve(best_.size());
    for (const GraphPair& pair : best_) {
      pairs.push_back(quote(pair.encoder.name()) + " with " + quote(pair.decoder.name()));
    }
    std::sort(pairs.begin(), pairs.end());
    fail<AmbiguousModel>("{} has equally good pairs of graphs: {}; {}", quote(model),
                         join(pairs, "; "), kHowToChoose);
  }

 private:
  int cost(const StoredGraph& graph) const {
    return graph.summary().unsupported_operators.empty() ? cost_of(graph.storage(), wanted_)
                                                         : kUnrunnableCost;
  }

  void consider(const StoredGraph& encoder, const StoredGraph& decoder) {
    const int total = cost(encoder) + cost(decoder);
    const std::optional<GraphPair> pair = as_pair(encoder, decoder);
    if (!pair || total > best_cost_) return;
    if (total < best_cost_) best_.clear();
    best_cost_ = total;
    best_.push_back(*pair);
  }

  Precision wanted_;
  std::vector<StoredGraph> graphs_;
  std::vector<GraphPair> best_;
  int best_cost_ = std::numeric_limits<int>::max();
};

GraphPair discover(ModelSource& source) {
  const Precision wanted = source.options().session.precision;
  std::vector<std::tuple<int, uint64_t, std::string>> candidates;
  for (const auto& [name, size] : source.onnx_files()) {
    candidates.emplace_back(cost_of(storage_suggested_by(name), wanted), size, name);
  }
  std::sort(candidates.begin(), candidates.end());

  Contest contest(wanted);
  for (const auto& [likely_cost, size, name] : candidates) {
    if (contest.is_settled(likely_cost)) break;
    contest.enter(source.open_graph(name));
  }
  return contest.winner(source.repository().name());
}

GraphPair named_pair(const ModelSource& source) {
  for (const auto& [role, path] : source.options().graphs) {
    if (role != kEncoderRole && role != kDecoderRole) {
      fail<InputError>("SAM has no role {}; {}", quote(role), kHowToChoose);
    }
  }
  const std::vector graphs = {source.named_graph(kEncoderRole), source.named_graph(kDecoderRole)};
  if (const auto pair = as_pair(graphs[0], graphs[1])) return *pair;
  if (as_pair(graphs[1], graphs[0])) {
    fail<InputError>("{} is the prompt decoder and {} the image encoder; swap their roles",
                     quote(graphs[0].name()), quote(graphs[1].name()));
  }
  fail<ModelError>("these are not an image encoder and its prompt decoder: {}",
                   describe_graphs(graphs));
}

}  // namespace

GraphPair find_pair(ModelSource& source) {
  return source.options().graphs.empty() ? discover(source) : named_pair(source);
}

}  // namespace tapetum::sam
