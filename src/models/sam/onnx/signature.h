#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/reader.h"

/// Tells SAM's encoders and decoders, and whose exports they are, from their inputs and outputs.
namespace tapetum::sam {

/// The names that the two traditions of export give to a decoder's prompts.
struct PromptNames {
  std::string_view points;
  std::string_view labels;
  std::string_view scores;
};

inline constexpr PromptNames kTransformersNames = {"input_points", "input_labels", "iou_scores"};
inline constexpr PromptNames kMetaNames = {"point_coords", "point_labels", "iou_predictions"};
inline constexpr std::string_view kBoxesInput = "input_boxes";
inline constexpr std::string_view kMaskInput = "mask_input";
inline constexpr std::string_view kHasMaskInput = "has_mask_input";
inline constexpr std::string_view kImageSizeInput = "orig_im_size";

enum class BoxPrompt {
  kNone,
  /// As two more points, labelled as its corners.
  kCorners,
  /// In kBoxesInput, which is empty when there is no box.
  kOwnInput,
};

struct DecoderSignature {
  /// As in "transformers SAM 2".
  std::string_view family;
  PromptNames names;
  /// The output that holds the masks at the decoder's own resolution.
  std::string logits;
  /// The inputs that come from the encoder.
  std::vector<OnnxPort> features;
  /// SAM 2 and its successors read finer feature maps too, and stretch the image.
  bool second_generation;
  BoxPrompt boxes;
  bool takes_mask;
};

/// Nothing unless the graph is a prompt decoder.
std::optional<DecoderSignature> decoder_signature(const OnnxSummary& graph);

/// For each of the decoder's features, the name of the output of `encoder` that gives it. Nothing
/// unless `encoder` is an image encoder that gives them all.
std::optional<std::vector<std::string>> feature_sources(const OnnxSummary& encoder,
                                                        const DecoderSignature& decoder);

/// As in "(image[1, 3, 1024, 1024]) -> (image_embeddings[1, 256, 64, 64])".
std::string describe_ports(const OnnxSummary& graph);

}  // namespace tapetum::sam
