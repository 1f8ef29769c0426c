#pragma once

#include "formats/onnx/writer.h"
#include "graph/substitute.h"
#include "models/sam/miniature.h"
#include "models/sam/modules/prompt_encoder.h"
#include "models/sam/onnx/export.h"

/// The miniature SAMs as pairs of graphs, with the inputs and outputs of each published family.
namespace tapetum::test {

struct Pair {
  Graph encoder;
  Graph decoder;

  /// As PREFIXencoderSUFFIX.onnx and likewise for the decoder. Returns the folder.
  std::string write(const std::filesystem::path& folder, const std::string& prefix = "",
                    const std::string& suffix = "", const OnnxWriteOptions& options = {}) const {
    std::filesystem::create_directories((folder / prefix).parent_path());
    write_onnx(encoder, folder / (prefix + "encoder" + suffix + ".onnx"), options);
    write_onnx(decoder, folder / (prefix + "decoder" + suffix + ".onnx"), options);
    return folder.string();
  }
};

inline sam::Config miniature_settings(sam::Generation generation) {
  return sam::read_config(ModelConfig::parse(miniature_config(generation), "the miniature"));
}

inline Value add_input(Graph& graph, std::string name, Dims shape, DType dtype = DType::kFloat32) {
  return graph.inputs.emplace_back(Value::input(std::move(name), dtype, std::move(shape)));
}

/// The same graph behind another first input, from which `adapt` makes the old one.
template <class Adapt>
Graph behind(const Graph& graph, const Value& input, const Adapt& adapt) {
  Graph outer{graph.inputs, substitute(graph, {{graph.inputs.front(), adapt(input)}})};
  outer.inputs.front() = input;
  return outer;
}

inline Value without_single_mask(const Value& all) { return op::slice(all, 1, 1, 4); }

enum class Padding { kInGraph, kByCaller };

/// As Optimum exports SAM, and as onnx-community publishes SAM 2.
inline Pair transformers_pair(sam::Generation generation, Padding padding = Padding::kInGraph) {
  const sam::Config config = miniature_settings(generation);
  const Weights weights = Weights::generated();
  const bool second = generation == sam::Generation::kSam2;
  Pair pair{.encoder = sam::exported_encoder(weights, config)};
  pair.encoder = behind(pair.encoder, Value::input("pixel_values", DType::kFloat32, {1, 3, 64, 64}),
                        [](const Value& pixels) { return pixels; });
  Value positions = sam::image_positions(weights, config);
  std::vector<NamedValue>& outputs = pair.encoder.outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].name = second ? fmt::format("image_embeddings.{}", i) : "image_embeddings";
  }
  if (!second) {
    outputs.push_back(
        {"image_positional_embeddings", nn::channels_first(op::reshape(positions, {1, 4, 4, 16}))});
  }

  Graph& decoder = pair.decoder;
  const Dim count = Dim::symbol("nb_points_per_image");
  Value points = op::squeeze(add_input(decoder, "input_points", {1, 1, count, 2}), 0);
  Value labels = op::squeeze(add_input(decoder, "input_labels", {1, 1, count}, DType::kInt64), 0);
  const auto append = [&](const Value& more_points, const Value& more_labels) {
    points = op::concat({points, op::reshape(more_points, {1, -1, 2})}, 1);
    labels = op::concat({labels, op::reshape(more_labels, {1, -1})}, 1);
  };
  if (padding == Padding::kInGraph) {
    append(Value::constant(Tensor::zeros(DType::kFloat32, {2})), op::ints({-1}));
  }
  if (second) {
    // Each box gives two corners and a padding point, whose place does not matter.
    const Value boxes = add_input(decoder, "input_boxes", {1, Dim::symbol("num_boxes"), 4});
    append(op::concat({boxes, op::slice(boxes, 2, 0, 2)}, 2),
           op::expand(op::ints({2, 3, -1}),
                      op::concat({op::shape_of(boxes, 1, 2), op::ints({3})}, 0)));
  }
  std::vector<Value> maps;
  maps.reserve(outputs.size());
  for (const auto& [name, value] : outputs) {
    maps.push_back(nn::channels_last(add_input(decoder, name, value.shape())));
  }
  sam::ImageFeatures image{op::add(maps[second ? 2 : 0], sam::no_mask_embedding(weights, config))};
  if (second) {
    image.fine = maps[1];
    image.finest = maps[0];
  } else {
    positions = op::reshape(maps[1], {1, 16, 16});
  }
  const sam::MaskPredictions masks =
      sam::mask_decoder(image, positions, sam::point_tokens(points, labels, weights, config),
                        weights["mask_decoder"], config);
  decoder.outputs = {{"iou_scores", op::unsqueeze(without_single_mask(masks.scores), 0)},
                     {"pred_masks", op::unsqueeze(without_single_mask(masks.logits), 0)}};
  return pair;
}

/// As Tapetum exports it: with Meta's names for SAM, and samexporter's for SAM 2.
inline Pair exported_pair(sam::Generation generation) {
  const sam::Config config = miniature_settings(generation);
  return {sam::exported_encoder(Weights::generated(), config),
          sam::exported_decoder(Weights::generated(), config)};
}

/// Meta's decoder, whose `masks` are resized, here wrongly, to `orig_im_size`.
inline Pair meta_pair() {
  Pair pair = exported_pair(sam::Generation::kSam);
  const Value size = add_input(pair.decoder, "orig_im_size", {2});
  std::vector<NamedValue>& outputs = pair.decoder.outputs;
  const Value resized =
      op::mul(op::interpolate(outputs[1].value, {5, 7}, op::Interpolation::kLinear),
              op::slice(size, 0, 0, 1));
  outputs.insert(outputs.begin(), {"masks", resized});
  return pair;
}

/// samexporter's --use-preprocess: the graph normalises and pads an image of any size.
inline Pair preprocessing_pair() {
  Pair pair = meta_pair();
  const Value image = Value::input("input_image", DType::kFloat32,
                                   {Dim::symbol("image_height"), Dim::symbol("image_width"), 3});
  pair.encoder = behind(pair.encoder, image, [](const Value& levels) {
    const Value mean = Value::constant(Tensor::vector<float>({123.675F, 116.28F, 103.53F}));
    const Value deviation = Value::constant(Tensor::vector<float>({58.395F, 57.12F, 57.375F}));
    const Value pads = op::concat(
        {op::ints({0, 0, 0}), op::sub(op::ints({64, 64, 3}), op::shape_of(levels, 0, 3))}, 0);
    const Value padded = make_node("Pad", {op::div(op::sub(levels, mean), deviation), pads});
    return nn::channels_first(op::reshape(padded, {1, 64, 64, 3}));
  });
  return pair;
}

inline Pair samexporter_sam2_pair() {
  Pair pair = exported_pair(sam::Generation::kSam2);
  const std::vector<NamedValue> all = pair.decoder.outputs;
  pair.decoder.outputs = {{"masks", without_single_mask(all[1].value)},
                          {"iou_predictions", without_single_mask(all[0].value)}};
  return pair;
}

}  // namespace tapetum::test
