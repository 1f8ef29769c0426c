#pragma once

#include "graph/graph.h"
#include "models/sam/config.h"

/// A checkpoint as graphs for other runtimes: SAM with the inputs and outputs of Meta's export, and
/// SAM 2 with those of samexporter's. Both give all the decoder's masks, the single one first.
namespace tapetum::sam {

Graph exported_encoder(const Weights& model, const Config& config);
Graph exported_decoder(const Weights& model, const Config& config);

}  // namespace tapetum::sam
