#include "models/ptv3/network/made_up.h"

#include <cmath>
#include <numbers>

#include "models/common/layers.h"
#include "models/common/made_up.h"
#include "models/ptv3/voxels.h"

namespace tapetum::ptv3 {
namespace {

constexpr int64_t kWindow = 512;
constexpr int64_t kHeadWidth = 16;
constexpr int64_t kBlocks = 2;

Value integer(int64_t number) { return Value::constant(Tensor::scalar(number)); }

/// BatchNorms are left out, since they would be folded into the layers before them.
class MadeUpNetwork {
 public:
  MadeUpNetwork(Role role, const Package& package)
      : package_(package),
        tables_(describe_tables(package)),
        root_(Weights::generated()[kRoles[role]]) {}

  Graph encoder() {
    Value x = op::gelu(linear(table("feat"), package_.channels[0]));
    for (int stage = 0; stage < package_.stages(); ++stage) {
      if (stage > 0) {
        const Value children = op::gather(linear(x, package_.channels[stage]),
                                          table(pooling_name(stage, "indices")), 0);
        x = op::gelu(make_node(sparse::kSegmentCsr,
                               {children, table(pooling_name(stage, "indptr"))},
                               {{"reduce", "max"}}));
      }
      for (int64_t index = 0; index < kBlocks; ++index) x = block(x, x, stage, index % 2);
      graph_.outputs.push_back({features_name(stage), x});
    }
    return graph_;
  }

  Graph segmentation_head() {
    Value x = table(features_name(package_.stages() - 1));
    for (int stage = package_.stages() - 2; stage >= 0; --stage) {
      const int64_t width = package_.channels[std::max(stage, 1)];
      Value skip = op::gelu(linear(table(features_name(stage)), width));
      x = op::add(skip, unpooled(x, stage, width));
      for (int64_t index = 0; index < package_.decoder_depths[stage]; ++index)
        x = skip = block(x, skip, stage, index % 2);
    }
    const Value chances = op::softmax(linear(x, std::ssize(package_.point_classes)), 1);
    graph_.outputs = {{"pred_labels", make_node("ArgMax", {chances},
                                                {{"axis", int64_t{1}}, {"keepdims", int64_t{0}}})},
                      {"pred_probs", chances}};
    return graph_;
  }

  Graph detection_head() {
    const Value picture = from_above();
    const int64_t side = picture.dim(2).number();
    const int64_t width = picture.dim(1).number();
    const int64_t classes = std::ssize(package_.box_classes);
    Value heat = op::sigmoid(conv(op::relu(conv(picture, width)), classes));
    const Value peaks =
        make_node("MaxPool", {heat}, {{"kernel_shape", Ints{3, 3}}, {"pads", Ints(4, 1)}});
    heat = op::reshape(op::mul(heat, op::cast(op::equal(heat, peaks), DType::kFloat32)),
                       {1, classes, -1});
    const Value best = make_node(Operation{find_operator("TopK"), {}, 2},
                                 {op::reshape(heat, {-1}), op::ints({package_.proposals})})
                           .sibling(1);
    const Value cells = make_node("Mod", {best, integer(side * side)});
    const Value labels = op::div(best, integer(side * side));
    const Value columns = make_node("Mod", {cells, integer(side)});
    const Value places =
        op::add(op::cast(op::concat({op::reshape(columns, {1, -1, 1}),
                                     op::reshape(op::div(cells, integer(side)), {1, -1, 1})},
                                    2),
                         DType::kFloat32),
                op::scalar(0.5F));

    const Value features = op::reshape(nn::channels_last(picture), {1, -1, width});
    const Value keys =
        op::add(features, Value::constant(made_up_tensor("places", {side * side, width})));
    Value x = op::add(op::gather(features, cells, 1),
                      op::gather(nn::embedding(next(), classes, width), labels, 0));
    x = op::add(x, perceptron(op::div(places, op::scalar(static_cast<float>(side))), width, width));
    x = norm(op::add(x, linear(attend(x, x), width)));
    x = norm(op::add(x, linear(attend(x, keys), width)));
    x = norm(op::add(x, perceptron(x, 2 * width, width)));

    graph_.outputs = {{"query_heatmap_score", op::gather(heat, cells, 2)},
                      {"query_labels", op::unsqueeze(labels, 0)}};
    const std::map<std::string, int64_t> heads = {
        {"heatmap", classes}, {"center", 2}, {"height", 1}, {"dim", 3}, {"rot", 2}, {"vel", 2}};
    for (const auto& [name, size] : heads) {
      const Value head = perceptron(x, width, size);
      graph_.outputs.push_back(
          {name, op::transpose(name == "center" ? op::add(head, places) : head, {0, 2, 1})});
    }
    return graph_;
  }

 private:
  Weights next() { return root_[layers_++]; }
  Value linear(const Value& x, int64_t outputs) { return nn::linear(x, next(), outputs); }
  Value norm(const Value& x) { return nn::layer_norm(x, next(), nn::kDefaultEpsilon); }
  Value perceptron(const Value& x, int64_t hidden, int64_t outputs) {
    return linear(op::relu(linear(x, hidden)), outputs);
  }

  Value conv(const Value& x, int64_t outputs, int64_t dilation = 1) {
    const Weights scope = next();
    return make_node("Conv",
                     {x, scope["weight"].constant({outputs, x.dim(1).number(), 3, 3}),
                      scope["bias"].constant({outputs})},
                     {{"pads", Ints(4, dilation)}, {"dilations", Ints(2, dilation)}}, scope.name());
  }

  Value table(const std::string& name) {
    for (const Value& input : graph_.inputs) {
      if (input.node().operation.name == name) return input;
    }
    return graph_.inputs.emplace_back(Value::input(name, tables_.at(name)));
  }

  Value attend(const Value& queries, const Value& keys) {
    const int64_t width = nn::channels(queries);
    const Value query = linear(queries, width);
    const Value key = linear(keys, width);
    return op::attention(query, key, linear(keys, width), {.heads = width / kHeadWidth});
  }

  Value sparse_conv(const Value& x, int stage) {
    const Value places = table(coordinates_name(stage));
    const Value batch = op::slice(op::sub(places, places), 1, 0, 1);
    const sparse::Extent extent = package_.extents()[stage];
    const Value pairs = make_node(Operation{find_operator(sparse::kIndicePairs),
                                            {{"spatial_shape", Ints(extent.begin(), extent.end())}},
                                            5},
                                  {op::concat({batch, places}, 1)});
    const int64_t width = nn::channels(x);
    const Weights scope = next();
    return op::add(
        make_node(sparse::kImplicitGemm,
                  {x, scope["weight"].constant({width, 3, 3, 3, width}), pairs.sibling(1)}, {},
                  scope.name()),
        scope["bias"].constant({width}));
  }

  Value block(Value x, const Value& seen_by_conv, int stage, int64_t curve) {
    const int64_t width = nn::channels(x);
    x = op::add(x, norm(linear(sparse_conv(seen_by_conv, stage), width)));

    const auto along_curve = [&](const char* name) {
      return op::gather(table(pooling_name(stage, name)), integer(curve), 0);
    };
    const Value count = op::squeeze(op::shape_of(table(coordinates_name(stage)), 0, 1), 0);
    const Value padded =
        op::mul(op::div(op::add(count, integer(kWindow - 1)), integer(kWindow)), integer(kWindow));
    const Value ranks = make_node(
        "Min", {make_node("Range", {integer(0), padded, integer(1)}), op::sub(count, integer(1))});
    const Value order = op::gather(along_curve("serialized_order"), ranks, 0);
    const Value windows = op::reshape(op::gather(norm(x), order, 0), {-1, kWindow, width});
    const Value mixed = op::reshape(attend(windows, windows), {-1, width});
    x = op::add(x, linear(op::gather(mixed, along_curve("serialized_inverse"), 0), width));
    return op::add(x, linear(op::gelu(linear(norm(x), 4 * width)), width));
  }

  Value unpooled(const Value& coarse, int stage, int64_t width) {
    return op::gather(op::gelu(linear(coarse, width)), table(clusters_name(stage)), 0);
  }

  Value from_above() {
    const int stage = package_.stages() - 2;
    const int64_t side = package_.extents()[stage][0];
    const int64_t wide = package_.channels[stage];
    const int64_t width = package_.channels[std::max(stage - 1, 0)];
    const Value skip = op::gelu(linear(table(features_name(stage)), wide));
    const Value rows = op::relu(
        linear(op::add(skip, unpooled(table(features_name(stage + 1)), stage, wide)), width));
    const Value cells =
        op::gather(op::cast(table(coordinates_name(stage)), DType::kInt64), op::ints({1, 0}), 1);
    const Value empty = Value::constant(Tensor::zeros(DType::kFloat32, {side, side, width}));
    Value x = nn::channels_first(
        op::unsqueeze(make_node("ScatterND", {empty, cells, rows}, {{"reduction", "max"}}), 0));
    x = op::relu(conv(op::relu(conv(x, width)), width));
    for (const int64_t dilation : {1, 2, 5, 2})
      x = op::relu(op::add(conv(op::relu(conv(x, width, dilation)), width, dilation), x));
    return op::relu(conv(x, width));
  }

  const Package& package_;
  std::map<std::string, TensorInfo> tables_;
  Weights root_;
  int64_t layers_ = 0;
  Graph graph_;
};

}  // namespace

Graph made_up_network(Role role, const Package& package) {
  MadeUpNetwork network(role, package);
  if (role == kEncoder) return network.encoder();
  return role == kSegmentationHead ? network.segmentation_head() : network.detection_head();
}

PointCloud made_up_scan(const Package& package, int beams) {
  constexpr int kSteps = 1024;
  constexpr float kSensorHeight = 2;
  const float reach = std::min(package.range[3], package.range[4]);
  const Tensor walls = made_up_tensor("walls", {kSteps / 16}, reach / 5, reach / 7);
  const Tensor roughness = made_up_tensor("roughness", {beams, kSteps}, 1, 0.01F);
  PointCloud cloud{
      .fields = {"x", "y", "z", "intensity"}, .has_intensity = true, .format = "made up"};
  for (int beam = 0; beam < beams; ++beam) {
    const float slope =
        0.12F - 0.42F * (static_cast<float>(beam) + 0.5F) / static_cast<float>(beams);
    for (int step = 0; step < kSteps; ++step) {
      const float wall = walls.data<float>()[step / 16];
      const float distance = (slope < 0 ? std::min(wall, -kSensorHeight / slope) : wall) *
                             roughness.data<float>()[beam * kSteps + step];
      const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(step) / kSteps;
      cloud.points.push_back({distance * std::cos(angle), distance * std::sin(angle),
                              kSensorHeight + distance * slope, static_cast<float>(step % 256)});
    }
  }
  return cloud;
}

}  // namespace tapetum::ptv3
