#include "models/ptv3/network/binding.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "base/text.h"
#include "compiler/patterns.h"
#include "graph/builder.h"
#include "graph/substitute.h"
#include "models/ptv3/voxels.h"

namespace tapetum::ptv3 {
namespace {

using Expected = std::map<std::string, TensorInfo>;

bool may_be(const TensorInfo& given, const TensorInfo& expected) {
  const auto fits = [](const Dim& a, const Dim& b) { return !provably_differ(a, b); };
  return is_floating(given.dtype) == is_floating(expected.dtype) &&
         (!given.has_rank || std::equal(given.shape.begin(), given.shape.end(),
                                        expected.shape.begin(), expected.shape.end(), fits));
}

Value as_type(const Value& value, DType dtype) {
  return value.dtype() == dtype ? value : op::cast(value, dtype);
}

Expected outputs_of(Role role, const Package& package, const Expected& tables) {
  Expected outputs;
  if (role == kEncoder) {
    for (int stage = 0; stage < package.stages(); ++stage)
      outputs[features_name(stage)] = tables.at(features_name(stage));
  } else if (role == kSegmentationHead) {
    const Dim voxels = tables.at("feat").dim(0);
    outputs["pred_labels"] = {DType::kInt64, {voxels}};
    outputs["pred_probs"] = {DType::kFloat32, {voxels, std::ssize(package.point_classes)}};
  } else {
    const int64_t classes = std::ssize(package.box_classes);
    const std::map<std::string, int64_t> rows = {{"query_heatmap_score", classes},
                                                 {"heatmap", classes},
                                                 {"center", 2},
                                                 {"height", 1},
                                                 {"dim", 3},
                                                 {"rot", 2},
                                                 {"vel", 2}};
    for (const auto& [name, count] : rows)
      outputs[name] = {DType::kFloat32, {1, count, package.proposals}};
    if (!package.has_twist) outputs.erase("vel");
    outputs["query_labels"] = {DType::kInt64, {1, package.proposals}};
  }
  return outputs;
}

/// The stage whose coordinates, after a column for the batch, these voxels are.
std::optional<int> stage_of(Value voxels, const Package& package) {
  const auto uncast = [](Value value) {
    while (value.is("Cast") || value.is("Identity")) value = Value(value.operand(0));
    return value;
  };
  voxels = uncast(voxels);
  if (!voxels.is("Concat") || voxels.node().inputs.size() != 2) return std::nullopt;
  const Value coordinates = uncast(voxels.operand(1));
  for (int stage = 0; coordinates.is("Input") && stage < package.stages(); ++stage) {
    if (node_name(coordinates) == coordinates_name(stage)) return stage;
  }
  return std::nullopt;
}

/// Whether the graph only takes rows of `codes` and sorts them.
bool only_sorts(const Graph& graph, const Value& codes) {
  std::unordered_set<const Node*> holders = {&codes.node()};
  for (const Value& value : graph.nodes()) {
    const auto& inputs = value.node().inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i] || !holders.contains(&inputs[i].node())) continue;
      if (value.is(sparse::kArgsort) || value.is("Shape")) continue;
      const bool takes_rows = value.is("Gather") || value.is("Split") || value.is("Slice") ||
                              value.is("Squeeze") || value.is("Identity");
      if (i > 0 || !takes_rows) return false;
      holders.insert(&value.node());
    }
  }
  return true;
}

class Binder {
 public:
  Binder(Role role, const Package& package)
      : role_(role), package_(package), tables_(describe_tables(package)) {}

  void take_inputs(const Graph& graph) {
    for (const Value& given : graph.inputs) {
      const std::string& name = node_name(given);
      const auto known = tables_.find(name);
      if (known == tables_.end() || (role_ == kEncoder && name.starts_with("point_feat"))) {
        faults_.push_back(fmt::format("the input {} is unknown", quote(name)));
      } else if (check("input", name, given.info(), known->second)) {
        // Ranks sort as the codes do, and fit the 32 bits that some devices give an integer.
        const bool ranked = name == "serialized_code" && only_sorts(graph, given);
        replacements_[given] =
            as_type(input_named(ranked ? "serialized_inverse" : name), given.dtype());
      }
    }
  }

  void take_neighbours(const Graph& graph, Grids& grids) {
    for (const Value& node : graph.nodes()) {
      if (!node.is(sparse::kIndicePairs)) continue;
      const Ints& sizes = node.attributes().get<Ints>("spatial_shape");
      const sparse::Extent extent = {sizes[0], sizes[1], sizes[2]};
      const auto stage = stage_of(node.operand(0), package_);
      if (stage && role_ == kEncoder && !replaced_[*stage]) grids.extents[*stage] = extent;
      if (stage && grids.extents[*stage] == extent) {
        replaced_[*stage] = true;
        replacements_[node.sibling(1)] = input_named(neighbours_name(*stage));
      } else {
        grids.fixed = true;
      }
    }
  }

  Graph finish(const Graph& graph, const std::string& file) {
    const Expected expected = outputs_of(role_, package_, tables_);
    Graph used{graph.inputs, {}};
    for (const auto& [name, info] : expected) {
      const auto found =
          std::find_if(graph.outputs.begin(), graph.outputs.end(),
                       [&name = name](const NamedValue& one) { return one.name == name; });
      if (found == graph.outputs.end()) {
        faults_.push_back(fmt::format("the output {} is missing", quote(name)));
      } else if (check("output", name, found->value.info(), info)) {
        used.outputs.push_back({name, as_type(found->value, info.dtype)});
      }
    }
    if (!faults_.empty()) {
      fail<ModelError>(
          "{} is not the {} that its parameter files describe, as exported for Autoware's PTv3 "
          "v4.0: {}",
          quote(file), kRoles[role_], join(faults_, "; "));
    }
    return {inputs_, substitute(used, std::move(replacements_))};
  }

 private:
  bool check(std::string_view kind, const std::string& name, const TensorInfo& given,
             const TensorInfo& expected) {
    if (may_be(given, expected)) return true;
    faults_.push_back(fmt::format("the {} {} is {}, not {}", kind, quote(name), describe(given),
                                  describe(expected)));
    return false;
  }

  Value input_named(const std::string& name) {
    for (const Value& input : inputs_) {
      if (node_name(input) == name) return input;
    }
    return inputs_.emplace_back(Value::input(name, tables_.at(name)));
  }

  Role role_;
  const Package& package_;
  Expected tables_;
  std::vector<Value> inputs_;
  std::unordered_map<Value, Value> replacements_;
  std::map<int, bool> replaced_;
  std::vector<std::string> faults_;
};

}  // namespace

Graph bind(const Graph& graph, Role role, const std::string& file, const Package& package,
           Grids& grids) {
  Binder binder(role, package);
  binder.take_inputs(graph);
  binder.take_neighbours(graph, grids);
  return binder.finish(graph, file);
}

}  // namespace tapetum::ptv3
