#pragma once

#include <string>
#include <vector>

#include "models/common/service.h"
#include "models/sam/segmentation.h"

/// SAM's request and result as arrays, whose first axis is the prompts.
namespace tapetum::sam {

std::vector<ArraySpec> input_arrays(PromptKinds kinds, int logits_size);
std::vector<ArraySpec> output_arrays(PromptKinds kinds, int logits_size);

/// The input of this name, or no tensor.
Tensor numbers_named(const Arrays& inputs, const std::string& name);

/// From `points`, `labels`, `boxes` and `mask_input`, and then from `text`. Throws InputError if
/// they disagree.
std::vector<Prompt> prompts_from_arrays(const Arrays& inputs);

/// Any output but `image_id`. The instances must have their logits. Zeros fill the rows of prompts
/// with fewer instances than the others.
Tensor result_array(const Segmentation& segmentation, const std::string& name, int logits_size);
/// The second size of those that have one for instances.
int64_t most_instances(const Segmentation& segmentation);

}  // namespace tapetum::sam
