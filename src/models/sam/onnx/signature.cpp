#include "models/sam/onnx/signature.h"

#include <algorithm>

#include "base/text.h"

namespace tapetum::sam {
namespace {

const OnnxPort* find_port(const std::vector<OnnxPort>& ports, std::string_view name) {
  const auto found = std::find_if(ports.begin(), ports.end(),
                                  [&](const OnnxPort& port) { return port.name == name; });
  return found == ports.end() ? nullptr : &*found;
}

bool may_have_rank(const OnnxPort& port, int rank) {
  return !port.has_shape || port.info.rank() == rank;
}

bool may_be_equal(const OnnxPort& first, const OnnxPort& second) {
  if (!first.has_shape || !second.has_shape) return true;
  const Dims& left = first.info.shape;
  const Dims& right = second.info.shape;
  const auto agree = [](const Dim& a, const Dim& b) {
    return !a.is_number() || !b.is_number() || a == b;
  };
  return std::equal(left.begin(), left.end(), right.begin(), right.end(), agree);
}

/// Meta's decoder gives its masks twice, the small ones last. With --return-extra-metrics the name
/// low_res_masks lands on another output, so the name is believed only if the rank suits.
const OnnxPort* find_logits(const std::vector<OnnxPort>& outputs) {
  if (const OnnxPort* masks = find_port(outputs, "pred_masks")) return masks;
  const OnnxPort* named = find_port(outputs, "low_res_masks");
  if (named != nullptr && may_have_rank(*named, 4)) return named;
  const auto last = std::find_if(outputs.rbegin(), outputs.rend(),
                                 [](const OnnxPort& port) { return may_have_rank(port, 4); });
  return last == outputs.rend() ? nullptr : &*last;
}

bool is_prompt(std::string_view input, const PromptNames& names) {
  return input == names.points || input == names.labels || input == kBoxesInput ||
         input == kMaskInput || input == kHasMaskInput || input == kImageSizeInput;
}

bool takes_an_image(const OnnxSummary& graph) {
  if (graph.inputs.size() != 1) return false;
  const TensorInfo& image = graph.inputs.front().info;
  if (image.rank() == 3) return image.dim(2) == 3;
  return image.rank() == 4 && (image.dim(1) == 3 || !image.dim(1).is_number());
}

}  // namespace

std::optional<DecoderSignature> decoder_signature(const OnnxSummary& graph) {
  const auto takes = [&](std::string_view name) {
    return find_port(graph.inputs, name) != nullptr;
  };
  const bool meta = takes(kMetaNames.points);
  const PromptNames& names = meta ? kMetaNames : kTransformersNames;
  const OnnxPort* logits = find_logits(graph.outputs);
  if (!takes(names.points) || !takes(names.labels) || logits == nullptr ||
      find_port(graph.outputs, names.scores) == nullptr) {
    return std::nullopt;
  }

  DecoderSignature decoder{.names = names, .logits = logits->name};
  for (const OnnxPort& input : graph.inputs) {
    if (!is_prompt(input.name, names)) decoder.features.push_back(input);
  }
  if (decoder.features.empty()) return std::nullopt;
  decoder.second_generation = decoder.features.size() >= 3;
  decoder.takes_mask = takes(kMaskInput) && takes(kHasMaskInput);
  if (meta) {
    decoder.family = decoder.second_generation ? "samexporter SAM 2" : "Meta SAM";
    decoder.boxes = BoxPrompt::kCorners;
  } else {
    decoder.family = decoder.second_generation ? "transformers SAM 2" : "transformers SAM";
    decoder.boxes = takes(kBoxesInput) ? BoxPrompt::kOwnInput : BoxPrompt::kNone;
  }
  return decoder;
}

std::optional<std::vector<std::string>> feature_sources(const OnnxSummary& encoder,
                                                        const DecoderSignature& decoder) {
  if (!takes_an_image(encoder)) return std::nullopt;
  // Meta publishes no encoder, so people export their own, under any name.
  const bool one_to_one = decoder.features.size() == 1 && encoder.outputs.size() == 1;
  std::vector<std::string> sources;
  for (const OnnxPort& feature : decoder.features) {
    const OnnxPort* output =
        one_to_one ? &encoder.outputs.front() : find_port(encoder.outputs, feature.name);
    if (output == nullptr || !may_have_rank(*output, 4) || !may_be_equal(*output, feature)) {
      return std::nullopt;
    }
    sources.push_back(output->name);
  }
  return sources;
}

std::string describe_ports(const OnnxSummary& graph) {
  const auto list = [](const std::vector<OnnxPort>& ports) {
    std::vector<std::string> words;
    words.reserve(ports.size());
    for (const OnnxPort& port : ports) {
      words.push_back(printable(port.name + (port.has_shape ? to_string(port.info.shape) : "")));
    }
    return join(words);
  };
  return fmt::format("({}) -> ({})", list(graph.inputs), list(graph.outputs));
}

}  // namespace tapetum::sam
