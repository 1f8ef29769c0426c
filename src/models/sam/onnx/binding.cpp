#include "models/sam/onnx/binding.h"

#include <algorithm>

#include "base/text.h"
#include "graph/builder.h"
#include "graph/substitute.h"
#include "models/common/layers.h"

namespace tapetum::sam {
namespace {

/// The decoder doubles the embedding's side twice.
constexpr int64_t kUpscaling = 4;

const std::string& name_of(const Value& input) { return input.node().operation.name; }

Value named(const std::vector<NamedValue>& outputs, std::string_view name) {
  return std::find_if(outputs.begin(), outputs.end(),
                      [&](const NamedValue& output) { return output.name == name; })
      ->value;
}

bool reads_an_input(const Value& value) {
  const std::vector<Value> nodes = Graph{{}, {{"", value}}}.nodes();
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const Value& node) { return node.is("Input"); });
}

/// `value` with the type of `port`, and with axes of one in front until it has its rank.
Value fitted(Value value, const Value& port) {
  while (value.rank() < port.rank()) value = op::unsqueeze(value, 0);
  return value.dtype() == port.dtype() ? value : op::cast(value, port.dtype());
}

/// samexporter's --use-preprocess takes [height, width, 3] from 0 to 255, and normalises and pads
/// it. Padded with the mean colour it comes to the same, and every image has one shape.
Value raw_image(const Value& pixels, const Normalisation& colours) {
  const auto levels = [](const std::array<float, 3>& shares) {
    return Value::constant(
        Tensor::vector<float>({255 * shares[0], 255 * shares[1], 255 * shares[2]}));
  };
  return op::add(op::mul(op::squeeze(pixels, 0), levels(colours.deviation)), levels(colours.mean));
}

/// The number of points: a symbol, unless the export fixed it.
Dim point_count(const Graph& decoder, const DecoderSignature& signature) {
  for (const Value& input : decoder.inputs) {
    if (name_of(input) == signature.names.labels && input.rank() > 0 && input.dim(-1).is_number()) {
      return input.dim(-1);
    }
  }
  return Dim::symbol("points");
}

std::vector<NamedValue> masks_and_scores(const std::vector<NamedValue>& outputs,
                                         const DecoderSignature& signature, int64_t usual_side) {
  const Value logits = named(outputs, signature.logits);
  const Value scores = named(outputs, signature.names.scores);
  if (logits.rank() < 4 || scores.rank() < 2 || provably_differ(logits.dim(-3), scores.dim(-1))) {
    fail<ModelError>("its masks {} and scores {} do not go together", describe(logits.info()),
                     describe(scores.info()));
  }
  const int64_t side = logits.dim(-1).is_number() ? logits.dim(-1).number() : usual_side;
  const int64_t masks = scores.dim(-1).is_number() ? scores.dim(-1).number() : -1;
  return {{"logits", op::reshape(logits, {1, masks, side, side})},
          {"scores", op::reshape(scores, {1, masks})}};
}

}  // namespace

BoundEncoder bind_encoder(const Graph& encoder, const GraphPair& pair,
                          const Processing& processing) {
  const int64_t side = processing.input_size;
  const Value pixels = Value::input("pixels", DType::kFloat32, {1, side, side, 3});
  const Value& port = encoder.inputs.front();
  const Value image =
      port.rank() == 3 ? raw_image(pixels, processing.normalisation) : nn::channels_first(pixels);
  if (!is_floating(port.dtype()) ||
      !std::equal(port.shape().begin(), port.shape().end(), image.shape().begin(),
                  [](const Dim& a, const Dim& b) { return !a.is_number() || a == b; })) {
    fail<ModelError>("it takes {}, where {} is needed", describe(port.info()),
                     describe(image.info()));
  }
  const std::vector<NamedValue> outputs = substitute(encoder, {{port, fitted(image, port)}});

  BoundEncoder bound{.graph = {.inputs = {pixels}}};
  for (const std::string& name : pair.features) {
    Value feature = named(outputs, name);
    if (feature.rank() != 4) {
      fail<ModelError>("its output {} is {}, not a feature map", quote(name),
                       describe(feature.info()));
    }
    if (reads_an_input(feature)) {
      const Value picture = nn::channels_last(feature);
      bound.graph.outputs.push_back({name, picture});
      bound.decoder_inputs.push_back(Value::input(name, picture.dtype(), picture.shape()));
      feature = nn::channels_first(bound.decoder_inputs.back());
    }
    bound.features.push_back(feature);
  }
  return bound;
}

int64_t grid_size(const BoundEncoder& encoder) {
  int64_t side = encoder.features.front().dim(-1).number();
  for (const Value& feature : encoder.features) side = std::min(side, feature.dim(-1).number());
  return side;
}

Graph bind_decoder(const Graph& decoder, const DecoderSignature& signature,
                   const BoundEncoder& encoder, int input_size, EarlierMask mask) {
  Graph bound{.inputs = encoder.decoder_inputs};
  const auto add_input = [&](const char* name, DType dtype, Dims shape) {
    return bound.inputs.emplace_back(Value::input(name, dtype, std::move(shape)));
  };
  const Dim points = point_count(decoder, signature);
  const int64_t side = kUpscaling * grid_size(encoder);
  const bool refines = mask == EarlierMask::kWith;

  std::map<std::string_view, Value> given;
  for (size_t i = 0; i < encoder.features.size(); ++i) {
    given[signature.features[i].name] = encoder.features[i];
  }
  given[signature.names.points] = add_input("points", DType::kFloat32, {points, 2});
  given[signature.names.labels] = add_input("labels", DType::kInt64, {points});
  if (signature.boxes == BoxPrompt::kOwnInput) {
    given[kBoxesInput] = add_input("boxes", DType::kFloat32, {Dim::symbol("boxes"), 4});
  }
  given[kMaskInput] = refines ? add_input("mask_input", DType::kFloat32, {side, side})
                              : Value::constant(Tensor::zeros(DType::kFloat32, {side, side}));
  given[kHasMaskInput] = op::scalar(refines ? 1 : 0);
  given[kImageSizeInput] = op::ints({input_size, input_size});

  std::unordered_map<Value, Value> replacements;
  for (const Value& port : decoder.inputs) {
    const auto value = given.find(name_of(port));
    if (value == given.end()) fail<ModelError>("its input {} is unknown", quote(name_of(port)));
    replacements.emplace(port, fitted(value->second, port));
  }
  bound.outputs = masks_and_scores(substitute(decoder, std::move(replacements)), signature, side);
  return bound;
}

bool appends_padding(const Graph& decoder, const DecoderSignature& signature,
                     const BoundEncoder& encoder) {
  if (signature.boxes == BoxPrompt::kNone) return true;
  if (signature.boxes == BoxPrompt::kCorners) return signature.second_generation;
  // transformers pads only when it has no boxes, and each export settles that in its own way.
  // Given none, one that pads holds the coordinates of one point more than it was given.
  const size_t points = encoder.decoder_inputs.size();
  const Dim one_more = decoder.inputs[points].dim(0) + 1;
  const Value no_boxes = Value::input("boxes", DType::kFloat32, {0, 4});
  const std::vector<Value> nodes =
      Graph{{}, substitute(decoder, {{decoder.inputs[points + 2], no_boxes}})}.nodes();
  return std::any_of(nodes.begin(), nodes.end(), [&](const Value& node) {
    return node.rank() >= 3 && node.dim(-1) == 2 && node.dim(-2) == one_more;
  });
}

}  // namespace tapetum::sam
