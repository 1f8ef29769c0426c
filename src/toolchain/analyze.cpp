#include "toolchain/analyze.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>
#include <ctime>
#include <map>
#include <nlohmann/json.hpp>

#include "base/environment.h"
#include "base/text.h"
#include "models/catalog/catalog.h"
#include "models/sam/networks.h"
#include "models/sam/onnx/signature.h"
#include "toolchain/graph_model.h"
#include "toolchain/modules.h"
#include "toolchain/node_fates.h"
#include "toolchain/verdicts.h"

namespace tapetum {
namespace {

struct Network {
  std::string role;
  std::string path;
  /// Of a checkpoint, only the nodes.
  OnnxSummary file;
  NodeFates fates;
  /// Why the CPU cannot run it; empty if it can.
  std::string obstacle;
};

std::vector<NodeTreatment> all_treated(std::span<const OnnxNode> nodes, Treatment treatment,
                                       std::string_view reason) {
  std::vector<NodeTreatment> treated;
  for (const OnnxNode& node : nodes) treated.push_back({node.op, node.name, treatment, reason});
  return treated;
}

void follow(Network& network, const std::function<Graph()>& graph) {
  try {
    network.fates = follow_nodes(network.file.nodes, graph());
    return;
  } catch (const ModelError& error) {
    network.obstacle = error.what();
  }
  network.fates.given =
      all_treated(network.file.nodes, Treatment::kUnknown, "the graph does not load");
  const std::vector<std::string>& lacking = network.file.unsupported_operators;
  for (NodeTreatment& node : network.fates.given) {
    if (!std::binary_search(lacking.begin(), lacking.end(), node.op)) continue;
    node.treatment = Treatment::kUnsupported;
    node.reason = "Tapetum does not have this operator";
  }
}

std::string role_of(const OnnxSummary& file) {
  if (sam::decoder_signature(file)) return std::string(sam::kDecoderRole);
  const auto embeds = [](const OnnxPort& port) { return port.name.starts_with("image_embed"); };
  const bool encodes =
      file.inputs.size() == 1 && std::any_of(file.outputs.begin(), file.outputs.end(), embeds);
  return std::string(encodes ? sam::kEncoderRole : kGraphRole);
}

std::vector<Network> networks_of_file(const ModelOptions& options) {
  const StoredGraph file = open_graph(options);
  Network network{role_of(file.summary()), options.model, file.summary()};
  follow(network, [&] { return file.graph(options.observer); });
  return {std::move(network)};
}

/// The verdicts are for the graphs as the model fits them to its task, where they load at all.
std::vector<Network> networks_of_model(const ModelOptions& options) {
  ModelSource source = open_model(options);
  const ModelFamily family = family_of(source);
  const std::vector<PortableNetwork> parts = family.portable_networks(source);
  std::vector<Network> networks;
  bool loadable = true;
  for (const PortableNetwork& part : parts) {
    Network& network = networks.emplace_back(Network{part.role, source.repository().name()});
    if (!source.has_graphs()) continue;
    network.path = part.sources().front();
    network.file = OnnxFile(network.path).summary();
    loadable = loadable && network.file.unsupported_operators.empty();
  }
  if (!loadable) {
    for (size_t i = 0; i < parts.size(); ++i) follow(networks[i], parts[i].graph);
    return networks;
  }
  const std::vector<Component> components = family.load(source)->components();
  for (size_t i = 0; i < networks.size(); ++i) {
    const auto graph = [&] { return components.at(i).session.record().graph; };
    if (!source.has_graphs()) networks[i].file.nodes = list_nodes(graph());
    follow(networks[i], graph);
  }
  return networks;
}

Json describe_operators(const std::string& path, const OnnxSummary& file) {
  std::map<std::string, int64_t> counts;
  for (const OnnxNode& node : file.nodes) ++counts[node.op];
  const auto opset = file.opsets.find("");
  return {{"model_path", path},
          {"opset_version", opset == file.opsets.end() ? Json() : Json(opset->second)},
          {"producer_name", file.producer.empty() ? Json() : Json(file.producer)},
          {"total_operators", file.nodes.size()},
          {"operator_counts", counts},
          {"unique_operator_types", counts.size()}};
}

Json describe_component(const Network& network) {
  Json component = describe_operators(network.path, network.file);
  component.update(map_to_modules(network.file.nodes));
  component["rewritten_operators"] = list_verdicts(network.fates.rewritten);
  return component;
}

Network joined(const std::vector<Network>& networks) {
  const auto append = [](auto& all, const auto& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  Network whole = networks.front();
  for (const Network& network : std::span(networks).subspan(1)) {
    append(whole.file.nodes, network.file.nodes);
    append(whole.fates.given, network.fates.given);
    append(whole.fates.rewritten, network.fates.rewritten);
    if (whole.obstacle.empty()) whole.obstacle = network.obstacle;
  }
  return whole;
}

/// A request that matches no back end gets an entry that says so.
std::vector<BackendStatus> chosen_backends(const SessionOptions& options) {
  const std::string provider = to_lower(trim(options.provider));
  std::string device = to_lower(trim(options.device));
  if (device.empty() || device == "auto") {
    const bool by_provider = !provider.empty() && provider != "auto";
    device = by_provider ? "all" : to_lower(trim(environment("TAPETUM_DEVICE").value_or("cpu")));
  }
  const auto suits = [](const std::string& word, const std::string& name) {
    return word.empty() || word == "all" || word == "auto" || word == name;
  };
  std::vector<BackendStatus> chosen = backend_statuses();
  std::erase_if(chosen, [&](const BackendStatus& status) {
    return !suits(device, status.device) || !suits(provider, status.provider);
  });
  if (!chosen.empty()) return chosen;
  return {{device, provider.empty() ? "auto" : provider,
           "there is no such back end; 'tapetum sys' lists them"}};
}

Json judge(const Network& whole, const BackendStatus& backend) {
  const bool available = backend.obstacle.empty();
  const NodeFates fates = available ? whole.fates
                                    : NodeFates{all_treated(whole.file.nodes, Treatment::kUnknown,
                                                            "the back end is missing")};
  const std::string& obstacle = available ? whole.obstacle : backend.obstacle;
  const auto is_slow = [](const NodeTreatment& node) {
    return node.treatment == Treatment::kReference;
  };
  std::string device = backend.device;
  for (char& letter : device)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return {{"ep_type", backend.provider},
          {"device_type", device},
          {"available", available},
          {"runtime_support", obstacle.empty()},
          {"reason", obstacle.empty() ? Json() : Json(obstacle)},
          {"has_errors", available && !obstacle.empty()},
          {"has_warnings", std::any_of(fates.rewritten.begin(), fates.rewritten.end(), is_slow)},
          {"classification", classify(fates.given)},
          {"operators", list_verdicts(fates.given)}};
}

}  // namespace

Json analyze(ModelOptions options) {
  const std::vector<BackendStatus> backends = chosen_backends(options.session);
  options.session.device = options.session.provider = "cpu";
  options.session.keep = Keep::kOnlyGraph;
  const std::vector<Network> networks =
      names_a_graph(options) ? networks_of_file(options) : networks_of_model(options);
  const Network whole = joined(networks);

  Json report = {{"analysis_timestamp", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                 {"metadata", describe_operators(options.model.empty() ? whole.path : options.model,
                                                 whole.file)}};
  for (const Network& network : networks)
    report["components"][network.role] = describe_component(network);
  for (const BackendStatus& backend : backends) report["results"].push_back(judge(whole, backend));
  return report;
}

bool is_fully_supported(const Json& report) {
  const Json& results = report.at("results");
  return std::all_of(results.begin(), results.end(),
                     [](const Json& result) { return result.at("runtime_support") == true; });
}

}  // namespace tapetum
