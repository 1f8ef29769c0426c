#pragma once

#include "models/sam/networks.h"
#include "models/sam/sam.h"

/// The steps around a detector, which finds every object that a phrase names.
namespace tapetum::sam {

/// The instances above the threshold, best first. Only those get masks. Adds to `timing`.
PromptResult answer_phrase(const Prompt& prompt, const ImageEmbedding& embedding,
                           const SamNetworks& networks, const SegmentOptions& options,
                           Timing& timing);

/// Drops each instance of a phrase whose mask has an IoU above `most_iou` with a better one that
/// another phrase keeps.
void remove_duplicates(std::vector<PromptResult>& results, double most_iou);

}  // namespace tapetum::sam
