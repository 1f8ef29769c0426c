#pragma once

#include <string>
#include <vector>

#include "models/common/service.h"
#include "models/sam/segmentation.h"

/// SAM's request and result as arrays, whose first axis is the prompts.
namespace tapetum::sam {

std::vector<ArraySpec> input_arrays(PromptKinds kinds, int logits_size);
std::vector<ArraySpec> output_arrays(int logits_size);

/// The input of this name, or no tensor.
Tensor numbers_named(const Arrays& inputs, const std::string& name);

/// From `points`, `labels`, `boxes` and `mask_input`. Throws InputError if they disagree.
std::vector<Prompt> prompts_from_arrays(const Arrays& inputs);

/// Any output but `image_id`. The instances must have their logits.
Tensor result_array(const Segmentation& segmentation, const std::string& name);

}  // namespace tapetum::sam
