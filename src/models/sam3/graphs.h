#pragma once

#include "models/sam3/config.h"

/// The modules, joined into the graphs that run. Their ports' names say which feeds which.
namespace tapetum::sam3 {

/// From `pixels` to the ViT's output, `trunk`, and the neck's coarsest level, `features`.
Graph image_encoder_graph(const Weights& model, const Config& config);

/// From `ids` [1, tokens] to `text`, the features of those at the places `kept`.
Graph text_encoder_graph(const Weights& model, const Config& config);

/// From `features` and what geometry_inputs() gives to `geometry`.
Graph geometry_encoder_graph(const Weights& model, const Config& config);

/// From `features`, `text` and `geometry` to `logits`, `boxes`, `presence`, and for the masks
/// `queries`, `memory` and `prompt`.
Graph detector_graph(const Weights& model, const Config& config);

/// From `trunk` to the neck's finer levels, which only masks need.
Graph mask_neck_graph(const Weights& model, const Config& config);

/// From those two, the detector's last three outputs and the places `chosen` among its queries to
/// `mask_logits`.
Graph mask_decoder_graph(const Weights& model, const Config& config);

/// From `trunk` to what SAM 2's prompt decoder reads.
Graph tracker_neck_graph(const Weights& neck, const Weights& tracker, const Config& config,
                         const sam::Config& tracker_config);

}  // namespace tapetum::sam3
