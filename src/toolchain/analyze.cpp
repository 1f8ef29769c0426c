#include "toolchain/analyze.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>
#include <ctime>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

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
  /// Absent if it does not load, and `obstacle` then says why.
  std::optional<Graph> graph;
  std::string obstacle;
  std::vector<Tensor> sample_inputs;
};

/// What one back end makes of some networks.
struct Outcome {
  NodeFates fates;
  /// Why it cannot run them; empty if it can.
  std::string obstacle;
};

void load_graph(Network& network, const std::function<Graph()>& graph) {
  try {
    network.graph = graph();
  } catch (const ModelError& error) {
    network.obstacle = error.what();
  }
}

/// `target` has no back end where the user named one that does not exist.
Outcome follow(const Network& network, const BackendRoute& target) {
  Outcome outcome{.obstacle = network.obstacle};
  try {
    if (network.graph && target.backend) {
      return {follow_nodes(network.file.nodes, *network.graph, target, network.sample_inputs)};
    }
  } catch (const ModelError& error) {
    outcome.obstacle = error.what();
  }
  const std::vector<std::string>& lacking = network.file.unsupported_operators;
  for (const OnnxNode& node : network.file.nodes) {
    NodeTreatment treated{node.op, node.name, Treatment::kUnknown, "the graph does not load"};
    if (!target.backend) {
      treated.reason = "the back end is missing";
    } else if (std::binary_search(lacking.begin(), lacking.end(), node.op)) {
      treated = {node.op, node.name, Treatment::kUnsupported,
                 "Tapetum does not have this operator"};
    }
    outcome.fates.given.push_back(std::move(treated));
  }
  return outcome;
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
  load_graph(network, [&] { return file.graph(options.observer); });
  return {std::move(network)};
}

std::vector<Network> networks_as_loaded(const Model& model) {
  std::vector<Network> networks;
  for (const Component& component : model.components()) {
    Network& network = networks.emplace_back(Network{component.role, model.identity().name});
    network.graph = component.session.record().graph;
    network.file.nodes = list_nodes(*network.graph);
    network.sample_inputs = component.sample_inputs;
  }
  return networks;
}

/// The verdicts are for the graphs as the model fits them to its task, where they load at all.
std::vector<Network> networks_of_model(const ModelOptions& options) {
  if (options.random_weights && options.graphs.empty()) {
    return networks_as_loaded(*load_model(options));
  }
  ModelSource source = open_model(options);
  const ModelFamily family = family_of(source);
  // Graphs that are used just as they were published have no portable form.
  if (!source.has_graphs() || !family.published_as.empty()) {
    return networks_as_loaded(*family.load(source));
  }
  const std::vector<PortableNetwork> parts = family.portable_networks(source);
  std::vector<Network> networks;
  bool loadable = true;
  for (const PortableNetwork& part : parts) {
    Network& network = networks.emplace_back(Network{part.role, part.sources().front()});
    network.file = OnnxFile(network.path).summary();
    loadable = loadable && network.file.unsupported_operators.empty();
  }
  if (!loadable) {
    for (size_t i = 0; i < parts.size(); ++i) load_graph(networks[i], parts[i].graph);
    return networks;
  }
  const std::vector<Component> components = family.load(source)->components();
  for (size_t i = 0; i < networks.size(); ++i) {
    load_graph(networks[i], [&] { return components.at(i).session.record().graph; });
    networks[i].sample_inputs = components.at(i).sample_inputs;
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
  const Outcome on_cpu = follow(network, choose_route({.device = "cpu"}));
  component["rewritten_operators"] = list_verdicts(on_cpu.fates.rewritten.nodes);
  return component;
}

template <class T>
void append_all(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

Outcome follow_all(const std::vector<Network>& networks, const BackendRoute& target) {
  Outcome whole;
  for (const Network& network : networks) {
    const auto [fates, obstacle] = follow(network, target);
    append_all(whole.fates.given, fates.given);
    append_all(whole.fates.rewritten.nodes, fates.rewritten.nodes);
    whole.fates.rewritten.device_flops += fates.rewritten.device_flops;
    whole.fates.rewritten.host_flops += fates.rewritten.host_flops;
    if (whole.obstacle.empty()) whole.obstacle = obstacle;
  }
  return whole;
}

/// A device alone stands for the provider that it would get. A request that matches no back end
/// gets an entry that says so.
std::vector<BackendRoute> chosen_targets(const SessionOptions& options) {
  std::vector<BackendRoute> chosen = matching_routes(options);
  const std::string device = to_lower(trim(options.device));
  const std::string provider = to_lower(trim(options.provider));
  if (chosen.empty()) {
    return {{nullptr, {device.empty() ? "all" : device, provider.empty() ? "auto" : provider}}};
  }
  if (device == "all" || provider == "all") return chosen;
  const auto usable = std::find_if(chosen.begin(), chosen.end(), [](const BackendRoute& target) {
    return target.backend->obstacle(target.route).empty();
  });
  return {usable == chosen.end() ? chosen.front() : *usable};
}

Json judge(const std::vector<Network>& networks, const BackendRoute& target) {
  const std::string missing = target.backend
                                  ? target.backend->obstacle(target.route)
                                  : "there is no such back end; 'tapetum sys' lists them";
  const auto [fates, obstacle] = follow_all(networks, target);
  const Explanation& rewritten = fates.rewritten;
  const auto is_slow = [](const NodeTreatment& node) {
    return node.treatment == Treatment::kReference || node.treatment == Treatment::kHost;
  };
  std::string device = target.route.device;
  for (char& letter : device)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  const std::string& reason = obstacle.empty() ? missing : obstacle;
  const double flops = rewritten.device_flops + rewritten.host_flops;
  return {{"ep_type", target.route.provider},
          {"device_type", device},
          {"available", missing.empty()},
          {"runtime_support", target.backend && obstacle.empty()},
          {"reason", reason.empty() ? Json() : Json(reason)},
          {"has_errors", target.backend && !obstacle.empty()},
          {"has_warnings", std::any_of(rewritten.nodes.begin(), rewritten.nodes.end(), is_slow)},
          {"flops_on_device", flops > 0 ? Json(rewritten.device_flops / flops) : Json()},
          {"classification", classify(fates.given)},
          {"operators", list_verdicts(fates.given)}};
}

}  // namespace

Json analyze(ModelOptions options) {
  const std::vector<BackendRoute> targets = chosen_targets(options.session);
  options.session.device = options.session.provider = "cpu";
  options.session.keep = Keep::kOnlyGraph;
  const std::vector<Network> networks =
      names_a_graph(options) ? networks_of_file(options) : networks_of_model(options);
  OnnxSummary whole = networks.front().file;
  for (const Network& network : std::span(networks).subspan(1))
    append_all(whole.nodes, network.file.nodes);

  const std::string& path = options.model.empty() ? networks.front().path : options.model;
  Json report = {{"analysis_timestamp", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                 {"metadata", describe_operators(path, whole)}};
  for (const Network& network : networks)
    report["components"][network.role] = describe_component(network);
  for (const BackendRoute& target : targets) report["results"].push_back(judge(networks, target));
  return report;
}

bool is_fully_supported(const Json& report) {
  const Json& results = report.at("results");
  return std::all_of(results.begin(), results.end(),
                     [](const Json& result) { return result.at("runtime_support") == true; });
}

}  // namespace tapetum
