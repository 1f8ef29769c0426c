#include "toolchain/divergence.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_set>

namespace tapetum {
namespace {

/// Bounds a batch whose sizes only a run will know.
constexpr size_t kMostLayersPerBatch = 128;

struct Layer {
  Value value;
  Value reference;
};

const std::string& name_of_node(const Value& value) { return value.node().operation.name; }

/// The named floating-point values that depend on an input, producers first.
std::vector<Value> named_values(const Graph& graph) {
  std::vector<Value> values;
  std::unordered_set<const Node*> varying;
  for (const Value& value : graph.nodes()) {
    const auto& inputs = value.node().inputs;
    const auto varies = [&](const Value& input) {
      return input && varying.contains(&input.node());
    };
    if (!value.is("Input") && std::none_of(inputs.begin(), inputs.end(), varies)) continue;
    varying.insert(&value.node());
    if (!value.is("Input") && is_floating(value.dtype()) && !name_of_node(value).empty()) {
      values.push_back(value);
    }
  }
  return values;
}

/// Where one layer became several nodes of its name, the last holds its result.
std::map<std::string, Value> by_name(std::span<const Value> values) {
  std::map<std::string, Value> named;
  for (const Value& value : values) named[name_of_node(value)] = value;
  return named;
}

std::vector<Layer> shared_layers(const RecordedPair& pair) {
  const std::vector<Value> values = named_values(pair.model.graph);
  const auto ours = by_name(values);
  const auto theirs = by_name(named_values(pair.reference.graph));
  std::vector<Layer> layers;
  for (const Value& value : values) {
    const auto twin = theirs.find(name_of_node(value));
    if (twin != theirs.end() && ours.at(twin->first) == value)
      layers.push_back({value, twin->second});
  }
  return layers;
}

/// Sizes that are symbols count as 1, as batches mostly are.
int64_t estimated_bytes(const Value& value) {
  Shape shape;
  for (const Dim& dim : value.shape()) shape.push_back(dim.is_number() ? dim.number() : 1);
  return element_count(shape) * static_cast<int64_t>(size_of(value.dtype()));
}

std::vector<std::vector<Layer>> batched(std::span<const Layer> layers, int64_t budget) {
  std::vector<std::vector<Layer>> batches;
  int64_t room = -1;
  for (const Layer& layer : layers) {
    const int64_t bytes = estimated_bytes(layer.value);
    if (bytes > budget) continue;
    if (bytes > room || batches.back().size() == kMostLayersPerBatch) {
      batches.emplace_back();
      room = budget;
    }
    batches.back().push_back(layer);
    room -= bytes;
  }
  return batches;
}

class Search {
 public:
  Search(const DivergenceOptions& options, const Cancellation* cancellation)
      : options_(options), cancellation_(cancellation) {}

  void look_into(const RecordedPair& pair) {
    const std::vector<Layer> layers = shared_layers(pair);
    any_names_shared_ = any_names_shared_ || !layers.empty();
    if (finished() || (!options_.all_layers && outputs_agree(pair))) return;
    any_searched_ = true;
    for (const std::vector<Layer>& batch : batched(layers, options_.batch_bytes)) {
      if (!finished()) measure(pair, batch);
    }
  }

  Json report() const {
    return {{"threshold_db", options_.threshold_db},
            {"all_layers", options_.all_layers},
            {"first", first_},
            {"note", first_.is_null() ? Json(note()) : Json()},
            {"layers", layers_}};
  }

 private:
  bool finished() const { return !first_.is_null() && !options_.all_layers; }

  bool outputs_agree(const RecordedPair& pair) const {
    const auto outputs = compare_outputs(pair);
    return !outputs.empty() && std::all_of(outputs.begin(), outputs.end(), [&](const auto& output) {
      return output.second.sqnr_db >= options_.threshold_db;
    });
  }

  std::vector<Tensor> probe(const SessionRecord& record, std::span<const Layer> batch,
                            Value Layer::*side) const {
    Graph graph{.inputs = record.graph.inputs};
    for (const Layer& layer : batch)
      graph.outputs.push_back({name_of_node(layer.value), layer.*side});
    return Session(std::move(graph), record.options)
        .run(record.inputs, {.cancellation = cancellation_});
  }

  void measure(const RecordedPair& pair, std::span<const Layer> batch) {
    const std::vector<Tensor> values = probe(pair.model, batch, &Layer::value);
    const std::vector<Tensor> expected = probe(pair.reference, batch, &Layer::reference);
    for (size_t i = 0; i < batch.size() && !finished(); ++i) {
      if (values[i].shape() != expected[i].shape()) continue;
      const Similarity measured = similarity(values[i], expected[i]);
      Json row = {{"component", pair.role},
                  {"name", name_of_node(batch[i].value)},
                  {"op", batch[i].value.node().operation.op->name},
                  {"shape", values[i].shape()}};
      row.update(to_json(measured));
      if (first_.is_null() && measured.sqnr_db < options_.threshold_db) first_ = row;
      layers_.push_back(std::move(row));
    }
  }

  std::string note() const {
    if (!any_searched_) return "the outputs agree, so the layers were not searched";
    if (!any_names_shared_)
      return "the graphs share no node names, so their layers cannot be matched";
    return fmt::format("none of the {} layers that could be matched diverges", layers_.size());
  }

  DivergenceOptions options_;
  const Cancellation* cancellation_;
  bool any_names_shared_ = false;
  bool any_searched_ = false;
  Json first_;
  Json layers_ = Json::array();
};

}  // namespace

Json find_divergence(std::span<const RecordedPair> networks, const DivergenceOptions& options,
                     const Cancellation* cancellation) {
  Search search(options, cancellation);
  for (const RecordedPair& pair : networks) search.look_into(pair);
  return search.report();
}

std::vector<std::pair<std::string, Similarity>> compare_outputs(const RecordedPair& pair) {
  const auto& [role, model, reference] = pair;
  std::vector<std::pair<std::string, Similarity>> measured;
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    for (size_t j = 0; j < reference.outputs.size(); ++j) {
      const std::string& name = model.graph.outputs[i].name;
      if (name == reference.graph.outputs[j].name &&
          model.outputs[i].shape() == reference.outputs[j].shape()) {
        measured.emplace_back(name, similarity(model.outputs[i], reference.outputs[j]));
      }
    }
  }
  return measured;
}

}  // namespace tapetum
