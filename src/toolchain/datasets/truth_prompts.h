#pragma once

#include "models/sam/prompt.h"
#include "toolchain/datasets/python_random.h"

/// The prompts that winml makes from a true mask, which must not be empty.
namespace tapetum {

/// From its first pixel to its last, in x and in y.
Box box_prompt(const Mask& truth);
/// Its centroid, truncated; or one of its pixels at random, if that is background.
Click point_prompt(const Mask& truth, PythonRandom& random);

}  // namespace tapetum
